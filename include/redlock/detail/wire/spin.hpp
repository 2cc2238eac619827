// Putting a thread to sleep and waking it takes about as long as a round trip to a local server. So a wait
// that is likely to be short starts by yielding the core a few times, for as long as that keeps paying.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <optional>
#include <redlock/detail/base/clock.hpp>
#include <thread>

namespace redlock::detail {

/// What a spin that missed has cost.
enum class Loss { a_moment, a_time_slice };

/// Decides which calls spin. Each miss in a row doubles how many sit out, so that a distant server or a busy
/// machine costs next to nothing. Threads share it without a lock: a lost update only shifts a guess.
class SpinPolicy {
public:
    /// Returns what miss() needs, or nothing if this call is to sit out.
    [[nodiscard]] std::optional<int> begin() noexcept {
        const int rest = rest_.load(relaxed);
        if (rest == 0) return penalty_.load(relaxed);
        rest_.store(rest - 1, relaxed);
        return std::nullopt;
    }

    void hit() noexcept { penalty_.store(penalty_.load(relaxed) / 2, relaxed); }

    /// One hiccup makes a whole crowd miss, which counts once. Every lost time slice counts.
    void miss(int penalty_at_begin, Loss loss) noexcept {
        const int penalty = penalty_.load(relaxed);
        if (loss == Loss::a_moment && penalty > penalty_at_begin) return;
        rest_.store(penalty, relaxed);
        penalty_.store(std::min(2 * penalty + 1, longest_rest), relaxed);
    }

private:
    static constexpr std::memory_order relaxed = std::memory_order_relaxed;
    static constexpr int longest_rest = 1023;

    std::atomic<int> rest_{0};
    std::atomic<int> penalty_{0};
};

class Spin {
public:
    /// `most_yields` bounds the processor time that one wait can waste.
    explicit constexpr Spin(int most_yields = 256) noexcept : most_yields_{most_yields} {}

    /// Returns whether `ready` came true in time, given that the `others` who wait may all run first.
    template <class Ready>
    [[nodiscard]] bool until(Ready ready, std::size_t others = 0) noexcept {
        const std::optional<int> penalty = policy_.begin();
        if (!penalty) return false;
        const Instant deadline = Clock::now() + longest_wait + turn * static_cast<int>(others);
        for (int yields = 1; !ready(); ++yields) {
            std::this_thread::yield();
            const Instant now = Clock::now();
            if (yields < most_yields_ && now < deadline) continue;
            policy_.miss(*penalty, now < deadline + shortest_slice ? Loss::a_moment : Loss::a_time_slice);
            return false;
        }
        policy_.hit();
        return true;
    }

private:
    static constexpr std::chrono::microseconds longest_wait{400};
    static constexpr std::chrono::microseconds turn{10};
    /// A thread that yields to a busy one loses a whole time slice, and a sleeper does not.
    static constexpr std::chrono::microseconds shortest_slice{500};

    int most_yields_;
    SpinPolicy policy_;
};

}  // namespace redlock::detail
