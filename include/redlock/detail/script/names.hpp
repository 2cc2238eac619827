// The names of what is stored in Redis. Processes of different versions must agree on all of it:
// docs/storage.md is the specification.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <redlock/detail/base/random.hpp>
#include <redlock/detail/base/text.hpp>
#include <redlock/detail/script/slot.hpp>
#include <redlock/options.hpp>
#include <string>
#include <string_view>

namespace redlock::detail {

/// A key that belongs to the lock `name`. It shares the lock's Cluster slot, and starts with the name so that
/// an ACL on a key prefix covers it.
[[nodiscard]] inline std::string side_key(std::string_view name, std::string_view role) {
    if (!contains(name, "{") && !contains(name, "}")) {
        return concat({name, ":redlock-", role, "{", name, "}"});
    }
    if (!hash_tag(name).empty()) return concat({name, ":redlock-", role});
    return pad_into_slot(concat({name, ":redlock-", role, ":"}), slot_of(name));
}

/// A client's channel for hand-overs.
[[nodiscard]] inline std::string new_channel() {
    const RandomIds::Id id = RandomIds{}.next();
    return concat({"redlock:", {id.data(), id.size()}});
}

/// Makes one client's tokens. Each ends in the process and the host, which tell an operator who holds a lock.
class TokenMint {
public:
    TokenMint() {
        std::array<char, HOST_NAME_MAX + 1> host{};
        ::gethostname(host.data(), host.size() - 1);
        std::replace(host.begin(), host.end(), ' ', '_');  // A space ends the token in a hand-over message.
        signature_ = concat({":", std::to_string(::getpid()), ":", host.data()});
    }

    /// The prefix tells waiters whether this holder will hand the lock over, or has to be polled.
    [[nodiscard]] std::string next(const Options& options) {
        const RandomIds::Id id = ids_.next();
        return concat({options.fair ? "rlq:" : "rlp:", {id.data(), id.size()}, signature_});
    }

private:
    RandomIds ids_;
    std::string signature_;
};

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
