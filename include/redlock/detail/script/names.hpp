// The names of what is stored in Redis. Processes of different versions must agree on all of it:
// docs/storage.md is the specification.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <redlock/detail/base/text.hpp>
#include <redlock/detail/script/slot.hpp>
#include <redlock/options.hpp>
#include <string>
#include <string_view>

namespace redlock::detail {

/// A key that belongs to the lock `name`. It shares the lock's Cluster slot, and starts with the name so that
/// an ACL on a key prefix covers it.
[[nodiscard]] inline std::string side_key(std::string_view name, std::string_view role) {
    if (name.find_first_of("{}") == std::string_view::npos) {
        return concat({name, ":redlock-", role, "{", name, "}"});
    }
    if (!hash_tag(name).empty()) return concat({name, ":redlock-", role});
    return pad_into_slot(concat({name, ":redlock-", role, ":"}), slot_of(name));
}

/// 128 random bits.
using RandomId = std::array<std::uint64_t, 2>;

inline void append_hex(std::string& out, std::uint64_t bits) {
    std::array<char, 16> digits{};
    for (char& digit : digits) {
        digit = hex_digits[bits >> 60U];
        bits <<= 4U;
    }
    out.append(digits.data(), digits.size());
}

/// A client's channel for hand-overs.
[[nodiscard]] inline std::string new_channel(const RandomId& id) {
    std::string channel = "redlock:";
    for (const std::uint64_t bits : id) append_hex(channel, bits);
    return channel;
}

/// The prefix tells waiters whether this holder will hand the lock over, or has to be polled. `process` tells
/// an operator who the holder is.
[[nodiscard]] inline std::string new_token(const Options& options, const RandomId& id,
                                           std::string_view process) {
    std::string token;
    token.reserve(std::size_t{4} + 32 + 1 + process.size());
    token += options.fair ? "rlq:" : "rlp:";
    for (const std::uint64_t bits : id) append_hex(token, bits);
    token.append(":").append(process);
    return token;
}

struct Signer {
    std::string host;
    std::optional<int> pid;
};

/// Empty for another library's token.
[[nodiscard]] inline Signer signer_of(std::string_view token) {
    const std::string_view prefix = cut(token, ':');
    cut(token, ':');
    const std::optional<long long> pid = to_number(cut(token, ':'));
    if ((prefix != "rlq" && prefix != "rlp") || !pid) return {};
    return {std::string{token}, static_cast<int>(*pid)};
}

}  // namespace redlock::detail
