#include "support/child.hpp"

#include <pthread.h>

#include <cstdio>
#include <exception>
#include <iostream>

#include "support/posix.hpp"

namespace support {
namespace {

const pid_t original_process = ::getpid();

/// ThreadSanitizer ends a child whose new thread gets the pthread_t of one of the parent's. That is an
/// address at the top of a stack, so ask for stacks too large to be recycled, ending elsewhere in their page.
void avoid_inherited_thread_ids() {
    pthread_attr_t attributes{};
    std::size_t stack_size = 0;
    ::pthread_getattr_default_np(&attributes);
    ::pthread_attr_getstacksize(&attributes, &stack_size);
    ::pthread_attr_setstacksize(&attributes, stack_size + 65'536 + 256);
    ::pthread_setattr_default_np(&attributes);
    ::pthread_attr_destroy(&attributes);
}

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
        avoid_inherited_thread_ids();
        const int code = exit_code_of(body);
        std::fflush(nullptr);
        ::_exit(code);
    }
    return pid;
}

}  // namespace support

// To LeakSanitizer in a child, whatever the parent's other threads own would look leaked.
extern "C" int __lsan_is_turned_off() { return ::getpid() != support::original_process ? 1 : 0; }
