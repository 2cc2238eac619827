// The cheapest way for one thread to sleep until another wakes it.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <redlock/detail/base/clock.hpp>

namespace redlock::detail {

/// Zero while its thread should sleep.
using Futex = std::atomic<std::uint32_t>;

inline void sleep_on(Futex& futex, Instant deadline) noexcept {
    while (futex.load(std::memory_order_relaxed) == 0) {
        timespec timeout{};
        if (deadline != never) {
            const Duration left = deadline - Clock::now();
            if (left <= Duration::zero()) return;
            timeout = to_timespec(left);
        }
        ::syscall(SYS_futex, &futex, FUTEX_WAIT_PRIVATE, 0, deadline == never ? nullptr : &timeout);
    }
}

/// Safe even if the sleeper has left and `futex` is gone: the kernel only compares addresses.
inline void wake(const Futex* futex) noexcept { ::syscall(SYS_futex, futex, FUTEX_WAKE_PRIVATE, 1); }

}  // namespace redlock::detail
