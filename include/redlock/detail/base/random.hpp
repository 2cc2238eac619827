// Randomness from the operating system, which no fork can duplicate.
#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <redlock/detail/base/text.hpp>
#include <string>
#include <system_error>

namespace redlock::detail {

template <class Plain>
[[nodiscard]] Plain random_value() {
    Plain value{};
    if (::getentropy(&value, sizeof value) != 0) {
        throw std::system_error{errno, std::generic_category(), "redlock: getentropy"};
    }
    return value;
}

/// 128 bits, in hexadecimal.
[[nodiscard]] inline std::string random_id() {
    std::string id(32, '0');
    auto digit = id.begin();
    for (const unsigned byte : random_value<std::array<unsigned char, 16>>()) {
        *digit++ = hex_digits[byte / 16];
        *digit++ = hex_digits[byte % 16];
    }
    return id;
}

/// From half of `span` to all of it, so that rivals fall out of step.
[[nodiscard]] inline Duration jittered(Duration span) {
    return span - span / 512 * random_value<std::uint8_t>();
}

}  // namespace redlock::detail
