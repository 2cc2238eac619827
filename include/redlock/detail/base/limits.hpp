// The stated limits on input, and the checks that refuse what lies past them before any I/O.
#pragma once

#include <chrono>
#include <cstddef>
#include <redlock/detail/base/failure.hpp>
#include <redlock/options.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace redlock::detail {

inline constexpr std::size_t max_name_bytes = std::size_t{64} * 1024;
inline constexpr std::size_t max_url_bytes = std::size_t{64} * 1024;
inline constexpr std::size_t max_names = 10'000;
inline constexpr std::size_t max_command_words = 4096;  // Lua can unpack about twice as many.
inline constexpr std::size_t max_message_bytes = std::size_t{64} * 1024 * 1024;
inline constexpr std::size_t max_reply_elements = std::size_t{4} * 1024 * 1024;
inline constexpr std::ptrdiff_t max_permits = 1'000'000'000;
inline constexpr Millis min_ttl{10};
inline constexpr Millis max_duration = std::chrono::hours{365 * 24};

inline void check_duration(std::string_view what, Millis value, Millis least) {
    if (value >= least && value <= max_duration) return;
    refuse_argument(concat({what, " is ", std::to_string(value.count()), " ms; it must be from ",
                            in_millis(least), " to 365 days"}));
}

inline void check_name(std::string_view name) {
    if (name.empty()) refuse_argument("the name is empty");
    if (name.size() > max_name_bytes) {
        refuse_argument(concat({"the name has ", std::to_string(name.size()), " bytes; the limit is ",
                                std::to_string(max_name_bytes)}));
    }
}

template <class Count>
[[nodiscard]] std::ptrdiff_t checked_permits(Count permits) {
    if (std::cmp_less(permits, 1) || std::cmp_greater(permits, max_permits)) {
        refuse_argument("permits is " + std::to_string(permits) + "; it must be from 1 to 1,000,000,000");
    }
    return static_cast<std::ptrdiff_t>(permits);
}

inline void check_command(std::span<const std::string_view> command) {
    if (command.size() < 2) refuse_argument("command_if_held needs a command followed by its key");
    std::size_t bytes = 0;
    for (const std::string_view word : command) bytes += word.size();
    if (command.size() > max_command_words || bytes > max_message_bytes) {
        refuse_argument("the command is too large: the limit is 4,096 words and 64 MiB");
    }
}

inline void check_options(const Options& options) {
    check_duration("ttl", options.ttl, min_ttl);
    check_duration("max_hold", options.max_hold, Millis{0});
}

inline void check_options(const ClientOptions& options) {
    check_duration("connect_timeout", options.connect_timeout, Millis{1});
    check_duration("command_timeout", options.command_timeout, Millis{1});
    check_duration("outage_timeout", options.outage_timeout, Millis{0});
    if (options.replicas.value_or(0) < 0) refuse_argument("replicas is negative");
}

}  // namespace redlock::detail
