#include "support/sentinel_group.hpp"

#include <algorithm>
#include <map>

namespace support {
namespace {

using namespace std::chrono_literals;

SentinelOptions with_defaults(SentinelOptions options) {
    const bool quick = options.network == nullptr;
    options.down_after = options.down_after.value_or(quick ? 1s : 30s);
    options.failover_timeout = options.failover_timeout.value_or(quick ? 4s : 180s);
    options.info_period = options.info_period.value_or(quick ? 500ms : 10s);
    return options;
}

std::string text_of(std::optional<std::chrono::milliseconds> time) {
    return std::to_string(time.value().count());
}

std::map<std::string, std::string> fields_of(const Value& row) {
    std::map<std::string, std::string> fields;
    for (std::size_t i = 0; i + 1 < row.elements.size(); i += 2) {
        fields[row.elements[i].text] = row.elements[i + 1].text;
    }
    return fields;
}

int master_port(const Server& sentinel) {
    return std::stoi(sentinel.require({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", SentinelGroup::service})
                         .elements.at(1)
                         .text);
}

/// Whether `sentinel` would promote `replica`. Of one that is not announced, it does not tell.
bool trusts(const Server& sentinel, const Server& replica) {
    if (replica.info("replica_announced") == "0") return true;
    for (const Value& row : sentinel.require({"SENTINEL", "REPLICAS", SentinelGroup::service}).elements) {
        std::map<std::string, std::string> fields = fields_of(row);
        if (fields["name"] == replica.address()) {
            return fields["flags"] == "slave" && fields["master-link-status"] == "ok";
        }
    }
    return false;
}

}  // namespace

std::map<std::string, std::string> view_of(const Server& sentinel) {
    return fields_of(sentinel.require({"SENTINEL", "MASTER", SentinelGroup::service}));
}

SentinelGroup::SentinelGroup(const SentinelOptions& options)
    : Replicated{
          Servers{1 + options.replicas, options.extra, options.transport, Mode::standalone, options.network}},
      options_{with_defaults(options)},
      sentinels_{3, {"--requirepass", password}, options.transport, Mode::sentinel, options.network} {
    follow_first(nodes());
    // Only then are the sentinels told: they look for new replicas at once, and next after ten seconds.
    set_info_period();
    for (const Server& sentinel : sentinels_) {
        sentinel.require(
            {"SENTINEL", "MONITOR", service, "127.0.0.1", std::to_string(nodes()[0].port()), "2"});
        sentinel.require({"SENTINEL", "SET", service, "failover-timeout", text_of(options_.failover_timeout),
                          "down-after-milliseconds", text_of(options_.down_after)});
    }
    for (const Server& sentinel : sentinels_) announce(sentinel);
    settle();
}

// Delivers the hello that `sender` would publish within two seconds: who it is, and which master it names.
void SentinelGroup::announce(const Server& sender) {
    const std::string epoch = view_of(sender)["config-epoch"];
    const std::string hello = "127.0.0.1," + std::to_string(sender.port()) + ',' +
                              sender.require({"SENTINEL", "MYID"}).text + ',' + epoch + ',' + service +
                              ",127.0.0.1," + std::to_string(master_port(sender)) + ',' + epoch;
    for (const Server* receiver : sentinels_.responsive()) {
        if (receiver != &sender) receiver->require({"PUBLISH", "__sentinel__:hello", hello});
    }
}

// A sentinel forgets this when it restarts, and Redis 6.2 refuses it.
void SentinelGroup::set_info_period() {
    for (const Server* sentinel : sentinels_.responsive()) {
        sentinel->command({"SENTINEL", "DEBUG", "INFO-PERIOD", text_of(options_.info_period)});
    }
}

std::string SentinelGroup::url() {
    std::string text = options_.transport == Transport::tls ? "rediss+sentinel://" : "redis+sentinel://";
    for (const Server& sentinel : sentinels_) {
        text += sentinel.address() + ',';
    }
    text.back() = '/';
    return text + service + "?sentinel_password=" + password;
}

Server& SentinelGroup::master_of(const std::string& /*key*/) {
    const auto epoch = [](const Server* sentinel) { return std::stoll(view_of(*sentinel)["config-epoch"]); };
    return nodes().on_port(master_port(*std::ranges::max(sentinels_.responsive(), {}, epoch)));
}

void SentinelGroup::hand_over(Server& master) {
    const Server& leader = *sentinels_.responsive().at(0);
    await("a sentinel to start a failover",
          [&] { return !leader.command({"SENTINEL", "FAILOVER", service}).error; });
    if (options_.announcement == Announcement::repeated) {
        await("the promotion", [&] { return master_port(leader) != master.port(); });
        announce(leader);
    }
    await_successor(master);
}

void SentinelGroup::await_successor(const Server& old_master) {
    const auto replaced = [&] { return &master() != &old_master && sentinels_agree(); };
    await("the sentinels to name a new master", replaced, patience + options_.down_after.value());
}

bool SentinelGroup::sentinels_agree() {
    const int port = master().port();
    return std::ranges::all_of(sentinels_.responsive(),
                               [port](const Server* sentinel) { return master_port(*sentinel) == port; });
}

void SentinelGroup::forget(const Server& /*removed*/) {
    const std::vector<Server*> all = sentinels_.responsive();
    for (const Server* sentinel : all) {
        sentinel->require({"SENTINEL", "RESET", service});
        await("a sentinel to find the others again",
              [&] { return std::stoul(view_of(*sentinel)["num-other-sentinels"]) + 1 >= all.size(); });
    }
}

void SentinelGroup::rolling_restart() {
    Replicated::rolling_restart();
    for (Server* sentinel : sentinels_.responsive()) {
        sentinel->restart();
        settle();
    }
}

void SentinelGroup::settle() {
    set_info_period();
    await(
        "the sentinels and the replicas to settle", [this] { return settled(); },
        patience + options_.down_after.value());
}

bool SentinelGroup::settled() {
    const std::vector<Server*> all = sentinels_.responsive();
    // A replica that is being promoted must be left alone.
    const auto calm = [](const Server* sentinel) { return view_of(*sentinel)["flags"] == "master"; };
    if (!std::ranges::all_of(all, calm) || !sentinels_agree()) return false;

    const Server& current = master();
    std::vector<Server*> replicas = nodes().responsive();
    std::erase(replicas, &current);
    for (const Server* node : replicas) {
        if (node->info("master_port") != std::to_string(current.port())) follow(*node, current);
    }
    return std::ranges::all_of(replicas, [&](const Server* node) {
        return keeps_up(*node, current) &&
               std::ranges::all_of(all, [node](const Server* sentinel) { return trusts(*sentinel, *node); });
    });
}

}  // namespace support
