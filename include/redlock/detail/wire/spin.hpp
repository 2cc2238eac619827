// Waking a thread on an idle core takes about as long as a round trip to a local server. So a wait that is
// likely to be that short starts by spinning, for as long as that keeps paying.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <redlock/detail/base/clock.hpp>
#include <thread>

namespace redlock::detail {

class Spin {
public:
    /// Returns whether `ready` came true. After each miss in a row it sits out twice as many calls, so a
    /// distant server or a busy machine costs next to nothing.
    template <class Ready>
    [[nodiscard]] bool until(Ready ready) noexcept {
        if (const int rest = rest_.load(std::memory_order_relaxed); rest > 0) {
            rest_.store(rest - 1, std::memory_order_relaxed);
            return false;
        }
        const Instant deadline = Clock::now() + budget;
        while (!ready()) {
            std::this_thread::yield();  // What is awaited may need this core.
            if (Clock::now() < deadline) continue;
            const int penalty = penalty_.load(std::memory_order_relaxed);
            rest_.store(penalty, std::memory_order_relaxed);
            penalty_.store(std::min(2 * penalty + 1, longest_rest), std::memory_order_relaxed);
            return false;
        }
        penalty_.store(penalty_.load(std::memory_order_relaxed) / 2, std::memory_order_relaxed);
        return true;
    }

    /// Sits out the next few calls.
    void rest() noexcept {
        rest_.store(std::max(rest_.load(std::memory_order_relaxed), 16), std::memory_order_relaxed);
    }

private:
    static constexpr std::chrono::microseconds budget{100};
    static constexpr int longest_rest = 1023;

    std::atomic<int> rest_{0};
    std::atomic<int> penalty_{0};
};

}  // namespace redlock::detail
