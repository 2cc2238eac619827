// The second half of the rule in confirmer.hpp: until when nobody can take over from a master, by the word of
// those who would have to declare it failed. These are pure decisions.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <redlock/detail/base/failure.hpp>
#include <redlock/detail/route/pause.hpp>
#include <redlock/detail/route/replica_set.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::detail {

/// The least failure timeout that the docs allow, and the one assumed where it cannot be read.
inline constexpr Millis least_failure_timeout{5000};

/// A span that a server gave in milliseconds, cut to what arithmetic on instants can bear.
[[nodiscard]] constexpr Millis believable(long long millis) noexcept {
    return std::clamp<Millis>(Millis{millis}, Millis::zero(), std::chrono::years{1});
}

/// What one sentinel, or one other master of a Cluster, says about a master.
struct Statement {
    std::string objection{};  ///< What is wrong with the master, if anything.
    bool has_voted = false;   ///< The witness may have voted in an election whose end it has not heard.
    Duration timeout = least_failure_timeout;  ///< How long a silence it takes for a failure.
    Duration silence{};                        ///< How much of that may have passed.
    std::vector<std::string> live_replicas{};  ///< Those that it would see fit to promote.
    std::size_t unnamed_replicas = 0;
};

/// Everyone whose word goes into declaring the master failed.
struct Panel {
    std::string_view members;  ///< What they are, for messages.
    std::string_view timeout;  ///< The name of their setting, for messages.
    std::size_t size = 0;
    std::size_t quorum = 0;  ///< So many can declare a failure by themselves.

    /// With so many for the master, the others are too few.
    [[nodiscard]] std::size_t needed() const noexcept { return size - std::min(size, quorum) + 1; }
};

struct Testimony {
    std::optional<Failure> failure{};
    Instant horizon = never;
    /// If set, rivals find another server only after this, and then pause.
    Instant unmoved_at = never;

    /// `ttl` is that of the lease at stake, or zero if there is none.
    [[nodiscard]] Instant horizon_for(Millis ttl) const noexcept {
        if (unmoved_at == never || ttl == Millis::zero()) return horizon;
        return std::min(horizon, pause_end(unmoved_at, ttl));
    }

    [[nodiscard]] static Testimony against(std::string_view why) {
        return {.failure = outage(concat({"not all of its replicas acknowledged the write, and ", why}))};
    }
};

/// A timeout below the required one would leave leases no time at all. It is stretched where the witness sees
/// no replica that lacks the write and is fit to take over.
[[nodiscard]] inline Duration effective_timeout(const Statement& statement, const Shortfall& shortfall) {
    const std::vector<std::string>& live = statement.live_replicas;
    const bool one_is_missing =
        shortfall.acknowledged < live.size() + statement.unnamed_replicas ||
        std::ranges::any_of(live, [&](const auto& name) { return lists(shortfall.missing, name); });
    return one_is_missing ? statement.timeout : std::max<Duration>(statement.timeout, least_failure_timeout);
}

/// `statements` come from different members of the panel, who were all asked at `asked` or later.
[[nodiscard]] inline Testimony weigh(const std::vector<Statement>& statements, const Panel& panel,
                                     const Shortfall& shortfall, Instant asked, Instant now) {
    std::size_t witnesses = 0;
    Instant horizon = never;
    for (const Statement& statement : statements) {
        if (!statement.objection.empty()) {
            return Testimony::against(concat({"one of the ", panel.members, " ", statement.objection}));
        }
        // The winner of an election objects, unless it is among the silent.
        if (!statement.has_voted || statements.size() >= panel.size) ++witnesses;
        horizon = std::min(horizon, asked + effective_timeout(statement, shortfall) - statement.silence);
    }
    if (witnesses < panel.needed()) {
        const std::string_view doubt =
            witnesses < statements.size() ? ", since a silent one may have won an election" : "";
        return Testimony::against(
            concat({"of the ", panel.members, " only ", std::to_string(witnesses), " can vouch for it", doubt,
                    "; it takes ", std::to_string(panel.needed())}));
    }
    if (horizon <= now) {
        return Testimony::against(concat({"the ", panel.members, " may declare it failed at any moment; ",
                                          panel.timeout, " must be at least 5000"}));
    }
    return {.horizon = horizon};
}

}  // namespace redlock::detail
