// Puts threads to sleep so that one system call can wake many of them.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <redlock/detail/base/clock.hpp>

namespace redlock::detail {

/// A sleeper takes a bed: one bit of one futex. Threads wake in about the order in which they lay down, so a
/// batch lies on one or two futexes. Sleepers that share a bed disturb each other, and no more.
class Dormitory {
public:
    static constexpr std::size_t futexes = 32;

    /// A set of beds.
    class Beds {
    public:
        void add(std::size_t bed) noexcept {
            masks_[futex_of(bed)] |= bit_of(bed);
            any_ = true;
        }

        [[nodiscard]] bool any() const noexcept { return any_; }

    private:
        friend Dormitory;
        std::array<std::uint32_t, futexes> masks_{};
        bool any_ = false;
    };

    /// Calls must not overlap.
    [[nodiscard]] std::size_t next_bed() noexcept { return beds_given_++; }

    /// Returns once `awake` is set and the bed woken, or at `deadline`.
    void sleep(std::size_t bed, const std::atomic<bool>& awake, Instant deadline) noexcept {
        std::atomic<std::uint32_t>& futex = futexes_[futex_of(bed)];
        for (std::uint32_t seen = futex; !awake; seen = futex) {
            timespec until{};
            if (deadline != never) {
                const Duration left = deadline - Clock::now();
                if (left <= Duration::zero()) return;
                until = to_timespec(std::chrono::steady_clock::now().time_since_epoch() + left);
            }
            ::syscall(SYS_futex, &futex, FUTEX_WAIT_BITSET_PRIVATE, seen,
                      deadline == never ? nullptr : &until, nullptr, bit_of(bed));
        }
    }

    void wake(const Beds& beds) noexcept {
        for (std::size_t index = 0; index < futexes; ++index) {
            if (beds.masks_[index] == 0) continue;
            ++futexes_[index];
            ::syscall(SYS_futex, &futexes_[index], FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr,
                      beds.masks_[index]);
        }
    }

private:
    static std::size_t futex_of(std::size_t bed) noexcept { return bed / 32 % futexes; }
    static std::uint32_t bit_of(std::size_t bed) noexcept { return 1U << (bed % 32); }

    std::array<std::atomic<std::uint32_t>, futexes> futexes_{};
    std::size_t beds_given_ = 0;
};

}  // namespace redlock::detail
