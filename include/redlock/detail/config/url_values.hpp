// The words, numbers and escapes that a URL is made of.
#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>
#include <optional>
#include <redlock/detail/base/failure.hpp>
#include <string>
#include <string_view>

namespace redlock::detail::url {

[[noreturn]] inline void refuse(std::string_view why) {
    refuse_argument(concat({"cannot use the URL: ", why}));
}

[[nodiscard]] inline char lower(char letter) noexcept {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

[[nodiscard]] inline std::string lower(std::string_view text) {
    std::string lowered{text};
    for (char& letter : lowered) letter = lower(letter);
    return lowered;
}

inline constexpr std::size_t npos = std::string_view::npos;

[[nodiscard]] inline std::string_view trim(std::string_view text) noexcept {
    constexpr std::string_view blanks = " \t\r\n\f\v";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Whether `text` has only ASCII letters and digits, and characters from `others`.
[[nodiscard]] inline bool is_word(std::string_view text, std::string_view others) noexcept {
    return std::ranges::all_of(text, [others](char each) {
        return (lower(each) >= 'a' && lower(each) <= 'z') || (each >= '0' && each <= '9') ||
               contains(others, {&each, 1});
    });
}

/// Undoes percent-encoding. Text with a `%` that starts no escape was not encoded, and stays as it is.
[[nodiscard]] inline std::string decode(std::string_view text) {
    std::string bytes;
    for (std::size_t index = 0; index < text.size(); ++index) {
        if (text[index] != '%') {
            bytes += text[index];
            continue;
        }
        const std::string_view digits = text.substr(index + 1, 2);
        const std::optional<long long> byte = to_number(digits, 16);
        if (digits.size() < 2 || digits.front() == '-' || !byte) return std::string{text};
        bytes += static_cast<char>(*byte);
        index += 2;
    }
    return bytes;
}

[[nodiscard]] inline int read_count(std::string_view text, std::string_view what) {
    const long long count = to_number(text).value_or(-1);
    if (count < 0 || count > INT_MAX) refuse(concat({what, " is not a whole number from 0 to 2147483647"}));
    return static_cast<int>(count);
}

/// `500ms`, `2s`, `1min`, or a bare number of milliseconds.
[[nodiscard]] inline Millis read_duration(std::string_view text, std::string_view what) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::string_view unit = text.substr(digits);
    if (digits > 0) {
        const int count = read_count(text.substr(0, digits), what);
        if (unit.empty() || unit == "ms") return Millis{count};
        if (unit == "s") return std::chrono::seconds{count};
        if (unit == "m" || unit == "min") return std::chrono::minutes{count};
    }
    refuse(concat({what, " is not a whole number with a unit, such as 500ms, 2s or 1min"}));
}

[[nodiscard]] inline bool read_switch(std::string_view text, std::string_view what) {
    const std::string word = lower(text);
    if (word == "true" || word == "yes" || word == "1") return true;
    if (word == "false" || word == "no" || word == "0") return false;
    refuse(concat({what, " is neither true nor false"}));
}

}  // namespace redlock::detail::url
