// Reads the text that a server gives for INFO.
#pragma once

#include <algorithm>
#include <chrono>
#include <redlock/detail/base/text.hpp>
#include <redlock/detail/base/time.hpp>
#include <string_view>

namespace redlock::detail {

struct InfoLine {
    std::string_view name;
    std::string_view value;
};

/// Removes the first line from `info`, and returns it.
[[nodiscard]] inline InfoLine cut_info_line(std::string_view& info) noexcept {
    std::string_view line = cut(info, '\n');
    const std::string_view name = cut(line, ':');
    return {name, cut(line, '\r')};
}

/// Empty if `info` has no such field.
[[nodiscard]] inline std::string_view info_field(std::string_view info, std::string_view name) noexcept {
    while (!info.empty()) {
        if (const InfoLine line = cut_info_line(info); line.name == name) return line.value;
    }
    return {};
}

/// The least that the server can have been up. Its uptime is the difference of two whole seconds.
[[nodiscard]] inline Duration least_uptime(std::string_view info) noexcept {
    const auto number = [info](std::string_view name) {
        return std::max(to_number(info_field(info, name)).value_or(0), 0LL);
    };
    const std::chrono::seconds uptime{std::min(number("uptime_in_seconds"), 1'000'000'000LL)};
    const std::chrono::microseconds into_second{number("server_time_usec") % 1'000'000};
    return std::max<Duration>(uptime - std::chrono::seconds{1} + into_second, {});
}

}  // namespace redlock::detail
