// Keeps std::lock, and so std::scoped_lock, from livelocking.
//
// std::lock takes one mutex, tries the others, and on failure releases everything and queues for the one that
// failed. Since locks are handed over, each would always belong to someone who is about to fail. So a
// try_lock() waits a little if the lock that the thread took last has a smaller name, and otherwise fails at
// once: of two threads that hold what the other wants, one waits and one gives way.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <redlock/detail/base/clock.hpp>
#include <string_view>
#include <utility>

namespace redlock::detail {

/// A name's place in an order that all processes share: alphabetical, and by hash past 64 bytes.
class Rank {
public:
    constexpr Rank() = default;

    explicit Rank(std::string_view name) noexcept : hash_{std::hash<std::string_view>{}(name)} {
        name.copy(start_.data(), start_.size());
    }

    friend bool operator==(const Rank&, const Rank&) = default;

    friend bool operator<(const Rank& left, const Rank& right) noexcept {
        const int order = std::memcmp(left.start_.data(), right.start_.data(), left.start_.size());
        return order != 0 ? order < 0 : left.hash_ < right.hash_;
    }

private:
    std::array<char, 64> start_{};
    std::size_t hash_ = 0;
};

/// What one thread has done with locks lately. Trivially destructible, so that it is usable during exit.
class Habit {
public:
    [[nodiscard, gnu::visibility("default")]] static Habit& of_this_thread() noexcept {
        static thread_local Habit habit;
        return habit;
    }

    /// The most to wait: eight round trips, doubled each time that the thread has backed out in a row:
    /// otherwise threads that lock just one of the names could starve it.
    [[nodiscard]] Duration patience(const Rank& wanted, Duration round_trip) const noexcept {
        if (!holding_ || !(last_ < wanted)) return {};
        return std::min<Duration>(round_trip * (8 << std::min(back_outs_, 16)), Millis{250});
    }

    void took(const Rank& rank) noexcept {
        last_ = rank;
        holding_ = true;
        phase_ = Phase::going_well;
    }

    void was_refused(const Rank& rank, const void* mutex) noexcept {
        if (!holding_) return;
        phase_ = Phase::refused;
        twin_ = rank == last_ ? mutex : nullptr;
    }

    void released() noexcept {
        holding_ = false;
        if (phase_ == Phase::going_well) back_outs_ = 0;
        if (phase_ == Phase::refused) {
            back_outs_ = std::min(back_outs_ + 1, 1000);
            phase_ = Phase::backing_out;
        }
    }

    /// Call it for every lock(). True if this is std::lock going round two mutexes of one name for ever.
    [[nodiscard]] bool is_chasing_its_tail(const void* mutex) noexcept {
        laps_ = std::exchange(twin_, nullptr) == mutex ? laps_ + 1 : 0;
        return laps_ >= 64;
    }

private:
    enum class Phase { going_well, refused, backing_out };

    Rank last_;
    bool holding_ = false;
    Phase phase_ = Phase::going_well;
    int back_outs_ = 0;
    const void* twin_ = nullptr;
    int laps_ = 0;
};

}  // namespace redlock::detail
