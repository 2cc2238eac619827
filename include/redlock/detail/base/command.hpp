// Writes commands in the Redis protocol. Every word goes with its length, so any bytes are safe in it.
#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::detail {

using Words = std::vector<std::string_view>;

inline constexpr std::string_view line_end = "\r\n";

/// The most that the protocol adds to a word.
inline constexpr std::size_t word_overhead = 16;

enum class Length : char { of_command = '*', of_word = '$' };

inline void append_length(std::string& out, Length kind, std::size_t length) {
    std::array<char, 24> line{static_cast<char>(kind)};
    char* const digits_end = std::to_chars(&line[1], &line[22], length).ptr;
    line_end.copy(digits_end, line_end.size());
    out.append(line.data(), static_cast<std::size_t>(digits_end - line.data()) + line_end.size());
}

inline void append_word(std::string& out, std::string_view word) {
    append_length(out, Length::of_word, word.size());
    out.append(word).append(line_end);
}

inline void append_command(std::string& out, const Words& words) {
    append_length(out, Length::of_command, words.size());
    for (const std::string_view word : words) append_word(out, word);
}

}  // namespace redlock::detail
