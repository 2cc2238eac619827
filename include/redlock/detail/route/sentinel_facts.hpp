// Reads what sentinels say, and decides who the master is, which replicas it has, and who vouches for it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <redlock/detail/base/text.hpp>
#include <redlock/detail/config/address.hpp>
#include <redlock/detail/route/testimony.hpp>
#include <redlock/detail/wire/reply.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::detail {

/// What one sentinel knows of the service.
struct SentinelReport {
    Address sentinel{};
    Instant heard_at{};

    Address master{};
    long long epoch = 0;
    bool failing_over = false;
    std::optional<long long> vote{};  ///< The epoch of the last election that it voted in.
    Statement statement{};            ///< About `master`.
    Roster roster{};                  ///< With the former master, while this sentinel leads a failover.

    std::size_t quorum = 0;
    std::vector<Address> peers{};
    /// The sorted ids of the other sentinels. They tell one sentinel from another, whatever its address.
    std::vector<std::string> peer_ids{};
};

/// The replies of one sentinel to SENTINEL with these subcommands.
struct SentinelReplies {
    ReplyView master;
    ReplyView get_master_addr_by_name;
    ReplyView replicas;
    ReplyView sentinels;
    ReplyView is_master_down_by_addr;
};

namespace sentinel {

[[nodiscard]] inline long long number(ReplyView instance, std::string_view field) noexcept {
    return to_number(instance.field(field).text()).value_or(0);
}

[[nodiscard]] inline std::size_t count(ReplyView instance, std::string_view field) noexcept {
    return static_cast<std::size_t>(std::clamp(number(instance, field), 0LL, 1'000'000LL));
}

[[nodiscard]] inline Address address_of(ReplyView host, ReplyView port) {
    return {std::string{host.text()}, to_port(to_number(port.text()).value_or(0))};
}

[[nodiscard]] inline Address address_of(ReplyView instance) {
    return address_of(instance.field("ip"), instance.field("port"));
}

[[nodiscard]] inline std::string name_of(const Address& address) {
    return replica_name(address.host, std::to_string(address.port));
}

/// Neither down, nor a former master, nor a replica that has never been in touch with a master.
[[nodiscard]] inline bool is_live(ReplyView replica) noexcept {
    const std::string_view flags = replica.field("flags").text();
    return !contains(flags, "s_down") && !contains(flags, "disconnected") &&
           replica.field("role-reported").text() != "master" && number(replica, "master-link-down-time") >= 0;
}

inline void read_replicas(SentinelReport& report, const SentinelReplies& replies) {
    for (std::size_t index = 0; index < replies.replicas.size(); ++index) {
        const ReplyView replica = replies.replicas[index];
        if (address_of(replica) == report.master) continue;
        const bool barred = replica.field("slave-priority").text() == "0";
        const std::string name = name_of(address_of(replica));
        (barred ? report.roster.barred : report.roster.promotable).push_back(name);
        if (!barred && is_live(replica)) report.statement.live_replicas.push_back(name);
    }
    // One with `replica-announced no` is only counted.
    const std::size_t known = count(replies.master, "num-slaves");
    report.roster.unnamed = report.statement.unnamed_replicas =
        known - std::min(known, replies.replicas.size());
}

}  // namespace sentinel

/// Empty unless the sentinel knows the service and has answered the first four questions. Elections up to the
/// epoch `ended_election` are known to be over.
[[nodiscard]] inline std::optional<SentinelReport> read_report(const SentinelReplies& replies,
                                                               long long ended_election = 0) {
    using namespace sentinel;
    const ReplyView master = replies.master;
    const ReplyView named = replies.get_master_addr_by_name;
    const std::string_view flags = master.field("flags").text();
    SentinelReport report;
    report.master = address_of(named[0], named[1]);
    report.epoch = number(master, "config-epoch");
    report.failing_over = contains(flags, "failover_in_progress");
    report.quorum = count(master, "quorum");
    if (report.master.port == 0 || master.size() == 0 || !replies.replicas.is(REDIS_REPLY_ARRAY) ||
        !replies.sentinels.is(REDIS_REPLY_ARRAY)) {
        return std::nullopt;
    }
    read_replicas(report, replies);
    for (std::size_t index = 0; index < replies.sentinels.size(); ++index) {
        report.peers.push_back(address_of(replies.sentinels[index]));
        report.peer_ids.emplace_back(replies.sentinels[index].field("runid").text());
    }
    std::ranges::sort(report.peer_ids);

    Statement& statement = report.statement;
    statement.timeout = believable(number(master, "down-after-milliseconds"));
    // Where an ACL withholds the vote, assuming one would stop all locking whenever a host is down.
    const ReplyView vote = replies.is_master_down_by_addr;
    if (vote.size() >= 3) report.vote = vote[2].number();
    statement.has_voted =
        report.vote ? *report.vote > std::max(report.epoch, ended_election) : vote.error().empty();
    if (const Address described = address_of(master); described != report.master) {
        // The leader of a failover names the new master while it still describes the former one.
        report.roster.promotable.push_back(name_of(described));
    } else {
        statement.silence = believable(number(master, "last-ok-ping-reply"));
        if (flags != "master") statement.objection = concat({"has it flagged ", quote(flags)});
    }
    return report;
}

/// Of the replicas of `master`, by all that any sentinel has said, even one that named another master.
[[nodiscard]] inline Roster roster_of(const Address& master, std::span<const SentinelReport> reports) {
    Roster roster;
    const std::string self = sentinel::name_of(master);
    const auto add = [&](std::vector<std::string>& names, const std::string& name) {
        if (name != self && !lists(roster.promotable, name) && !lists(names, name)) names.push_back(name);
    };
    for (const SentinelReport& report : reports) {
        add(roster.promotable, sentinel::name_of(report.master));
        for (const std::string& name : report.roster.promotable) add(roster.promotable, name);
        roster.unnamed = std::max(roster.unnamed, report.roster.unnamed);
    }
    for (const SentinelReport& report : reports) {
        for (const std::string& name : report.roster.barred) add(roster.barred, name);
    }
    // A sentinel that has just started knows no replica yet.
    roster.complete = !roster.promotable.empty() || !roster.barred.empty();
    return roster;
}

/// `listed` is the number of sentinels in the URL.
[[nodiscard]] inline Panel sentinel_panel(std::span<const SentinelReport> reports, std::size_t listed) {
    Panel panel{.members = "sentinels", .timeout = "down-after-milliseconds", .size = listed};
    panel.quorum = reports.empty() ? 1 : reports.front().quorum;
    for (const SentinelReport& report : reports) {
        panel.size = std::max(panel.size, report.peers.size() + 1);
        panel.quorum = std::min(panel.quorum, report.quorum);
    }
    return panel;
}

/// What `reports` say about `master`, which became that in `epoch`. Each sentinel speaks for it at most once.
[[nodiscard]] inline std::vector<Statement> statements_on(const Address& master, long long epoch,
                                                          std::span<const SentinelReport> reports) {
    std::vector<Statement> statements;
    std::vector<const SentinelReport*> heard;
    for (const SentinelReport& report : reports) {
        if (report.master != master) {
            // One that has merely not heard of the last failover is as good as silent.
            if (report.epoch < epoch && !report.failing_over) continue;
            statements.push_back(
                {.objection = concat({"names ", quote(report.master.text()), " as the master"})});
            continue;
        }
        const auto is_same = [&](const SentinelReport* other) { return other->peer_ids == report.peer_ids; };
        if (report.statement.objection.empty() && std::ranges::any_of(heard, is_same)) continue;
        heard.push_back(&report);
        statements.push_back(report.statement);
    }
    return statements;
}

[[nodiscard]] inline long long last_election(std::span<const SentinelReport> reports) noexcept {
    long long last = 0;
    for (const SentinelReport& report : reports) last = std::max(last, report.vote.value_or(0));
    return last;
}

/// Whether every sentinel answers and none objects, so that no earlier election has a winner at work.
[[nodiscard]] inline bool is_unanimous(const std::vector<Statement>& statements, const Panel& panel) {
    return statements.size() >= panel.size &&
           std::ranges::all_of(statements, [](const Statement& each) { return each.objection.empty(); });
}

}  // namespace redlock::detail
