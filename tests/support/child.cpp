#include "support/child.hpp"

#include <cstdio>
#include <exception>
#include <iostream>

#include "support/posix.hpp"

namespace support {
namespace {

int exit_code_of(const std::function<int()>& body) noexcept {
    try {
        return body();
    } catch (const std::exception& error) {
        std::cerr << "child " << ::getpid() << " threw: " << error.what() << '\n';
        return 1;
    }
}

}  // namespace

pid_t Child::fork_into(const std::function<int()>& body) {
    const pid_t group = janitor_group();
    std::fflush(nullptr);
    const pid_t pid = checked(::fork(), "fork");
    // Both sides do it, so that it is done whichever runs first.
    ::setpgid(pid, group);
    if (pid == 0) {
        const int code = exit_code_of(body);
        std::fflush(nullptr);
        ::_exit(code);
    }
    return pid;
}

}  // namespace support
