// Putting a thread to sleep and waking it takes about as long as a round trip to a local server. So a wait
// that is likely to be short starts by yielding the core a few times, for as long as that keeps paying.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <redlock/detail/base/clock.hpp>
#include <thread>

namespace redlock::detail {

class Spin {
public:
    /// `most_yields` bounds the processor time that one wait can waste.
    explicit constexpr Spin(int most_yields) noexcept : most_yields_{most_yields} {}

    /// Returns whether `ready` came true in time, given that the `others` who wait may all run first. After
    /// each miss in a row it sits out twice as many calls, so a distant server or a busy machine costs next
    /// to nothing.
    template <class Ready>
    [[nodiscard]] bool until(Ready ready, std::size_t others = 0) noexcept {
        if (const int rest = rest_.load(std::memory_order_relaxed); rest > 0) {
            rest_.store(rest - 1, std::memory_order_relaxed);
            return false;
        }
        const Instant deadline = Clock::now() + longest_wait + turn * static_cast<int>(others);
        for (int yields = 1; !ready(); ++yields) {
            std::this_thread::yield();
            if (yields < most_yields_ && Clock::now() < deadline) continue;
            const int penalty = penalty_.load(std::memory_order_relaxed);
            rest_.store(penalty, std::memory_order_relaxed);
            penalty_.store(std::min(2 * penalty + 1, longest_rest), std::memory_order_relaxed);
            return false;
        }
        penalty_.store(penalty_.load(std::memory_order_relaxed) / 2, std::memory_order_relaxed);
        return true;
    }

private:
    /// Well below a time slice: a thread that yields to a busy one loses a whole slice, and a sleeper does
    /// not.
    static constexpr std::chrono::microseconds longest_wait{400};
    static constexpr std::chrono::microseconds turn{10};
    static constexpr int longest_rest = 1023;

    int most_yields_;
    std::atomic<int> rest_{0};
    std::atomic<int> penalty_{0};
};

}  // namespace redlock::detail
