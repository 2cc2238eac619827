// Cluster hash slots.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::detail {

inline constexpr std::size_t slot_count = 16384;

/// The slot that all of `bytes` hash to: CRC-16/XMODEM, cut to 14 bits.
[[nodiscard]] inline std::size_t hash_to_slot(std::string_view bytes) noexcept {
    unsigned crc = 0;
    for (const char byte : bytes) {
        unsigned top = ((crc >> 8U) ^ static_cast<unsigned char>(byte)) & 0xffU;
        top ^= top >> 4U;
        crc = (crc << 8U) ^ (top << 12U) ^ (top << 5U) ^ top;
    }
    return crc % slot_count;
}

/// What lies between the first `{` and the first `}` after it. A key with such a tag is hashed by it alone.
[[nodiscard]] inline std::string_view hash_tag(std::string_view key) noexcept {
    const std::size_t open = key.find('{');
    const std::size_t close = key.find('}', open);
    return close == std::string_view::npos ? std::string_view{} : key.substr(open + 1, close - open - 1);
}

[[nodiscard]] inline std::size_t slot_of(std::string_view key) noexcept {
    const std::string_view tag = hash_tag(key);
    return hash_to_slot(tag.empty() ? key : tag);
}

/// `prefix`, which has no tag, followed by the alphabetically first four letters that put it in `slot`.
[[nodiscard]] inline std::string pad_into_slot(std::string prefix, std::size_t slot) {
    using Pad = std::array<char, 4>;
    static const auto* const pads = [] {
        auto* const by_slot = new std::vector<Pad>(slot_count);
        for (int number = 26 * 26 * 26 * 26 - 1; number >= 0; --number) {
            const auto letter = [number](int weight) {
                return static_cast<char>('a' + number / weight % 26);
            };
            const Pad pad{letter(26 * 26 * 26), letter(26 * 26), letter(26), letter(1)};
            (*by_slot)[hash_to_slot({pad.data(), pad.size()})] = pad;
        }
        return by_slot;
    }();
    // The CRC is linear: that of prefix + pad is that of prefix + zeros, XOR that of the pad.
    const std::size_t end = prefix.size();
    prefix.append(Pad{}.size(), '\0');
    const Pad& pad = (*pads)[hash_to_slot(prefix) ^ slot];
    return prefix.replace(end, pad.size(), pad.data(), pad.size());
}

}  // namespace redlock::detail
