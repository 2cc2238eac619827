// Guarded commands that are written in braces.
#pragma once

#include <initializer_list>
#include <redlock/detail/interface.hpp>
#include <string_view>

namespace redlock::detail {

using CommandList = std::initializer_list<std::initializer_list<std::string_view>>;

[[nodiscard]] inline Commands to_commands(CommandList list) {
    Commands commands;
    for (const auto& words : list) commands.emplace_back(words.begin(), words.end());
    return commands;
}

}  // namespace redlock::detail
