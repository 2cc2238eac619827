#include "support/child.hpp"

#include <pthread.h>

#include <cstdio>
#include <exception>
#include <iostream>

#include "support/posix.hpp"

// By default ThreadSanitizer ends a child that starts a thread after a fork from several.
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }

namespace support {
namespace {

/// ThreadSanitizer also ends a child whose new thread gets the pthread_t of one of the parent's. That is an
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
