// The one clock that leases and deadlines are read from.
#pragma once

#include <chrono>
#include <ctime>

namespace redlock::detail {

using Duration = std::chrono::nanoseconds;
using Millis = std::chrono::milliseconds;

/// Unlike std::chrono::steady_clock it runs through suspend, as the server's expiry does.
struct Clock {
    using duration = Duration;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<Clock>;
    static constexpr bool is_steady = true;

    [[nodiscard]] static time_point now() noexcept {
        timespec time{};
        ::clock_gettime(CLOCK_BOOTTIME, &time);
        return time_point{std::chrono::seconds{time.tv_sec} + duration{time.tv_nsec}};
    }
};

using Instant = Clock::time_point;

inline constexpr Instant never = Instant::max();

[[nodiscard]] inline timespec to_timespec(Duration span) noexcept {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(span);
    return {seconds.count(), (span - seconds).count()};
}

}  // namespace redlock::detail
