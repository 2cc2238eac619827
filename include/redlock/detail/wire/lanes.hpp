// Spare connections, for when a few threads call at once.
//
// On the shared connection, each of their replies would have to pass through whichever thread is reading.
// Many threads make up for that by sharing writes and reads, but a few are better off with a connection each.
// A lane is the right to use one more connection to each server, and to poll it alone, for one request.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <redlock/detail/base/clock.hpp>

namespace redlock::detail {

inline constexpr std::size_t shared_lane = 0;
inline constexpr std::size_t lane_count = 8;

/// Decides who gets a spare lane.
class Lanes {
public:
    /// For a caller who finds `others` on the shared lane.
    [[nodiscard]] std::size_t take(std::size_t others, Duration round_trip) noexcept {
        // With a server close by, the processors are the limit, and sharing starts to pay sooner.
        const std::size_t few = round_trip > std::chrono::microseconds{400} ? lane_count : lane_count / 2;
        ++calls_since_use_;
        if (others + in_use_ >= few) {
            streak_ = 0;
            return shared_lane;
        }
        if (others == 0 || ++streak_ < least_streak) return shared_lane;
        std::size_t lane = 1;
        while (taken_[lane]) ++lane;
        taken_[lane] = true;
        calls_since_use_ = 0;
        ++in_use_;
        return lane;
    }

    void give_back(std::size_t lane) noexcept {
        if (lane == shared_lane) return;
        taken_[lane] = false;
        --in_use_;
    }

    /// Whether no spare lane has been used lately.
    [[nodiscard]] bool quiet() const noexcept { return calls_since_use_ >= least_quiet; }

private:
    /// A chance meeting, or the start of a crowd, is not worth a connection.
    static constexpr std::size_t least_streak = 64;
    static constexpr std::size_t least_quiet = 16;

    std::array<bool, lane_count> taken_{};
    std::size_t in_use_ = 0;
    std::size_t streak_ = 0;
    std::size_t calls_since_use_ = least_quiet;
};

}  // namespace redlock::detail
