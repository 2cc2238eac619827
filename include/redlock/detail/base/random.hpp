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

/// Makes 128-bit identifiers, with one system call for sixteen of them. It must not be used across a fork.
class RandomIds {
public:
    using Id = std::array<char, 32>;

    /// In hexadecimal.
    [[nodiscard]] Id next() {
        if (left_ == 0) {
            pool_ = random_value<Pool>();
            left_ = pool_.size();
        }
        Id id{};
        std::size_t digit = 0;
        for (const unsigned byte : pool_[--left_]) {
            id[digit++] = hex_digits[byte / 16];
            id[digit++] = hex_digits[byte % 16];
        }
        return id;
    }

private:
    using Pool = std::array<std::array<unsigned char, 16>, 16>;

    Pool pool_{};
    std::size_t left_ = 0;
};

/// From half of `span` to all of it, so that rivals fall out of step.
[[nodiscard]] inline Duration jittered(Duration span) {
    return span - span / 512 * random_value<std::uint8_t>();
}

}  // namespace redlock::detail
