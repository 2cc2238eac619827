// Guarded commands that are written in braces.
#pragma once

#include <initializer_list>
#include <redlock/detail/interface.hpp>
#include <string_view>

namespace redlock::detail {

using CommandList = std::initializer_list<std::initializer_list<std::string_view>>;

// For deleted overloads. Without those, a call would take two string literals for the two ends of a range.
template <class Char>
using TooFewBraces = std::initializer_list<const Char*>;
template <class Word>
using TooManyBraces = std::initializer_list<std::initializer_list<Word>>;

[[nodiscard]] inline Commands to_commands(CommandList list) {
    Commands commands;
    for (const auto& words : list) commands.emplace_back(words.begin(), words.end());
    return commands;
}

}  // namespace redlock::detail
