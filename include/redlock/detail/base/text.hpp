// Reading and writing the small pieces of text in replies, URLs and messages.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <redlock/detail/base/time.hpp>
#include <string>
#include <string_view>
#include <system_error>

namespace redlock::detail {

inline constexpr std::string_view hex_digits = "0123456789abcdef";

[[nodiscard]] inline std::string concat(std::initializer_list<std::string_view> parts) {
    std::size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    std::string whole(size, '\0');
    char* end = whole.data();
    for (const std::string_view part : parts) end += part.copy(end, part.size());
    return whole;
}

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) noexcept {
    return text.find(part) != std::string_view::npos;  // NOLINT(readability-container-contains): C++23
}

/// Removes from `text` everything up to and including the first `separator`, and returns what preceded it.
inline std::string_view cut(std::string_view& text, char separator) noexcept {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(head.size() == text.size() ? head.size() : head.size() + 1);
    return head;
}

/// Empty unless all of `text` is a number.
[[nodiscard]] inline std::optional<long long> to_number(std::string_view text, int base = 10) noexcept {
    long long value = 0;
    const char* const end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, value, base);
    if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
    return value;
}

/// FNV-1a. Unlike std::hash, it is the same in every process.
[[nodiscard]] inline std::uint64_t stable_hash(std::string_view bytes) noexcept {
    std::uint64_t hash = 0xcbf29ce484222325U;
    for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
    return hash;
}

[[nodiscard]] inline std::string in_millis(Duration span) {
    return std::to_string(std::chrono::duration_cast<Millis>(span).count()) + " ms";
}

[[nodiscard]] inline std::string system_message(int error) { return std::generic_category().message(error); }

/// Any bytes, in quotes, as one printable line of bounded length.
[[nodiscard]] inline std::string quote(std::string_view bytes) {
    constexpr std::size_t longest = 200;
    std::string line = "\"";
    for (const char character : bytes.substr(0, longest)) {
        const auto byte = static_cast<unsigned char>(character);
        if (byte >= ' ' && byte != 0x7f) {
            line += character;
        } else {
            line += {'\\', 'x', hex_digits[byte / 16U], hex_digits[byte % 16U]};
        }
    }
    return line + (bytes.size() > longest ? "...\"" : "\"");
}

}  // namespace redlock::detail
