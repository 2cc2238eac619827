// Reads what sentinels say, and decides which server is the master and how many replicas it must reach.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <redlock/detail/base/text.hpp>
#include <redlock/detail/wire/address.hpp>
#include <redlock/detail/wire/reply.hpp>
#include <span>
#include <string>
#include <string_view>

namespace redlock::detail {

struct SentinelReport {
    Address master{};
    long long epoch = 0;
    /// The sentinel can reach a majority, and sees neither a failing master nor an undecided failover. Only
    /// then does a replica that it cannot see mean a dead replica, and not a deposed master.
    bool settled = false;
    int replicas = 0;
    int promotable = 0;
};

/// From the replies to SENTINEL MASTER, GET-MASTER-ADDR-BY-NAME, REPLICAS and CKQUORUM.
[[nodiscard]] inline std::optional<SentinelReport> read_report(ReplyView master, ReplyView address,
                                                               ReplyView replicas, ReplyView quorum) {
    constexpr long long longest_silence_ms =
        5000;  // Sentinel promotes no replica that was silent for longer.
    const auto number = [](ReplyView text) { return to_number(text.text()).value_or(0); };
    const auto address_of = [number](ReplyView host, ReplyView port) {
        return Address{std::string{host.text()}, to_port(number(port))};
    };
    SentinelReport report{.master = address_of(address[0], address[1]),
                          .epoch = number(master.field("config-epoch"))};
    if (report.master.port == 0 || master.size() == 0 || !replicas.is(REDIS_REPLY_ARRAY)) return std::nullopt;

    // The sentinel that leads a failover gives the new address before it describes the new master.
    const bool promoted = report.master != address_of(master.field("ip"), master.field("port"));
    report.settled =
        promoted || (master.field("flags").text() == "master" && !quorum.error().starts_with("NOQUORUM"));
    for (std::size_t index = 0; index < replicas.size(); ++index) {
        const ReplyView replica = replicas[index];
        if (address_of(replica.field("ip"), replica.field("port")) == report.master) continue;
        ++report.replicas;
        if (!contains(replica.field("flags").text(), "_down") &&
            replica.field("master-link-status").text() == "ok" &&
            number(replica.field("last-ok-ping-reply")) <= longest_silence_ms) {
            ++report.promotable;
        }
    }
    return report;
}

struct MasterChoice {
    Address master;
    int replicas;
};

/// The newest configuration wins. Unless a settled sentinel holds it, every replica counts. `reports` is not
/// empty.
[[nodiscard]] inline MasterChoice choose_master(std::span<const SentinelReport> reports) {
    const SentinelReport* newest = &reports.front();
    for (const SentinelReport& report : reports) {
        if (report.epoch > newest->epoch) newest = &report;
    }
    std::optional<int> promotable;
    int replicas = 0;
    for (const SentinelReport& report : reports) {
        if (report.master != newest->master) continue;
        replicas = std::max(replicas, report.replicas);
        if (report.settled) promotable = std::max(promotable.value_or(0), report.promotable);
    }
    return {newest->master, promotable.value_or(replicas)};
}

}  // namespace redlock::detail
