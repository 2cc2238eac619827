// All that differs between POSIX systems: the clocks, entropy, close-on-exec, SIGPIPE and keep-alive.
#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <ctime>
#include <redlock/detail/base/time.hpp>

namespace redlock::detail::posix {

inline void set_option(int socket, int level, int option, int value) noexcept {
    ::setsockopt(socket, level, option, &value, sizeof value);
}

[[nodiscard]] inline Duration read_clock(clockid_t clock) noexcept {
    timespec time{};
    ::clock_gettime(clock, &time);
    return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

[[nodiscard]] inline timespec to_timespec(Duration span) noexcept {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(span);
    return {.tv_sec = seconds.count(), .tv_nsec = (span - seconds).count()};
}

#ifdef __APPLE__

inline constexpr clockid_t clock_through_suspend = CLOCK_MONOTONIC;
inline constexpr int keep_alive_idle = TCP_KEEPALIVE;
inline constexpr int no_sigpipe = 0;

inline int prepare(int descriptor) noexcept {
    if (descriptor < 0) return descriptor;
    ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    ::fcntl(descriptor, F_SETFL, O_NONBLOCK);
    set_option(descriptor, SOL_SOCKET, SO_NOSIGPIPE, 1);
    return descriptor;
}

[[nodiscard]] inline int open_socket(int family) noexcept {
    return prepare(::socket(family, SOCK_STREAM, 0));
}

[[nodiscard]] inline std::array<int, 2> open_pipe() noexcept {
    std::array<int, 2> ends{-1, -1};
    ::pipe(ends.data());
    return {prepare(ends[0]), prepare(ends[1])};
}

inline void init_steady(pthread_cond_t& condition) noexcept { ::pthread_cond_init(&condition, nullptr); }

inline void wait_steadily(pthread_cond_t& condition, pthread_mutex_t& locked, Duration longest) noexcept {
    const timespec span = to_timespec(longest);
    ::pthread_cond_timedwait_relative_np(&condition, &locked, &span);
}

#else

inline constexpr clockid_t clock_through_suspend = CLOCK_BOOTTIME;
inline constexpr int keep_alive_idle = TCP_KEEPIDLE;
inline constexpr int no_sigpipe = MSG_NOSIGNAL;  ///< A flag for send().

/// Like the ends of a pipe, it does not block, is closed on exec, and is -1 after a failure.
[[nodiscard]] inline int open_socket(int family) noexcept {
    return ::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

[[nodiscard]] inline std::array<int, 2> open_pipe() noexcept {
    std::array<int, 2> ends{};
    return ::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) == 0 ? ends : std::array{-1, -1};
}

/// Makes a condition variable for wait_steadily(), which the wall clock does not affect.
inline void init_steady(pthread_cond_t& condition) noexcept {
    pthread_condattr_t attributes{};
    ::pthread_condattr_init(&attributes);
    ::pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    ::pthread_cond_init(&condition, &attributes);
    ::pthread_condattr_destroy(&attributes);
}

inline void wait_steadily(pthread_cond_t& condition, pthread_mutex_t& locked, Duration longest) noexcept {
    const timespec deadline = to_timespec(read_clock(CLOCK_MONOTONIC) + longest);
    ::pthread_cond_timedwait(&condition, &locked, &deadline);
}

#endif

[[nodiscard]] inline Instant now() noexcept { return Instant{read_clock(clock_through_suspend)}; }

/// Keep-alive stops load balancers from dropping an idle subscription, and finds one that they dropped.
inline void tune_tcp(int socket) noexcept {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, keep_alive_idle, 15);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace redlock::detail::posix
