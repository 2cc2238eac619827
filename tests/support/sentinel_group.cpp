#include "support/sentinel_group.hpp"

#include <algorithm>
#include <map>

namespace support {
namespace {

Arguments replicate_command(const Server& master) {
    return {"REPLICAOF", "127.0.0.1", std::to_string(master.port())};
}

int master_port(const Server& sentinel) {
    return std::stoi(sentinel.require({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", SentinelGroup::service})
                         .elements.at(1)
                         .text);
}

/// Whether `sentinel` would promote `replica`.
bool trusts(const Server& sentinel, const Server& replica) {
    for (const Value& row : sentinel.require({"SENTINEL", "REPLICAS", SentinelGroup::service}).elements) {
        std::map<std::string, std::string> fields;
        for (std::size_t i = 0; i + 1 < row.elements.size(); i += 2) {
            fields[row.elements[i].text] = row.elements[i + 1].text;
        }
        if (fields["name"] == replica.address()) {
            return fields["flags"] == "slave" && fields["master-link-status"] == "ok";
        }
    }
    return false;
}

}  // namespace

SentinelGroup::SentinelGroup(const SentinelOptions& options)
    : transport_{options.transport},
      nodes_{1 + options.replicas, options.extra, transport_},
      sentinels_{3, {"--requirepass", password}, transport_, Mode::sentinel} {
    const Server& first = nodes_[0];
    for (std::size_t i = 1; i < nodes_.size(); ++i) {
        nodes_[i].require(replicate_command(first));
    }
    // Only then are the sentinels told: they look for new replicas at once, and next after ten seconds.
    await_replicas(first, options.replicas);
    for (const Server& sentinel : sentinels_) {
        // Spares `settle` a wait of ten seconds. Redis 6.2 lacks the setting, and waits.
        sentinel.command({"SENTINEL", "DEBUG", "INFO-PERIOD", "500"});
        sentinel.require({"SENTINEL", "MONITOR", service, "127.0.0.1", std::to_string(first.port()), "2"});
        sentinel.require({"SENTINEL", "SET", service, "failover-timeout", "4000", "down-after-milliseconds",
                          std::to_string(options.down_after.count())});
    }
    introduce_sentinels();
    settle();
}

// Delivers the greetings that the sentinels would exchange through the master two seconds later.
void SentinelGroup::introduce_sentinels() {
    for (const Server& sender : sentinels_) {
        const std::string hello = "127.0.0.1," + std::to_string(sender.port()) + ',' +
                                  sender.require({"SENTINEL", "MYID"}).text + ",0," + service +
                                  ",127.0.0.1," + std::to_string(nodes_[0].port()) + ",0";
        for (const Server& receiver : sentinels_) {
            if (&receiver != &sender) {
                receiver.require({"PUBLISH", "__sentinel__:hello", hello});
            }
        }
    }
}

std::string SentinelGroup::url() {
    std::string text = transport_ == Transport::tls ? "rediss+sentinel://" : "redis+sentinel://";
    for (const Server& sentinel : sentinels_) {
        text += sentinel.address() + ',';
    }
    text.back() = '/';
    return text + service + "?sentinel_password=" + password;
}

Server& SentinelGroup::master() { return nodes_.on_port(master_port(*sentinels_.responsive().at(0))); }

Server& SentinelGroup::replica() { return nodes_.replica_of(master()); }

Server& SentinelGroup::fail_over() {
    Server& old_master = master();
    const Server& leader = *sentinels_.responsive().at(0);
    await("a sentinel to start a failover", [&] {
        return !leader.command({"SENTINEL", "FAILOVER", service}).error;
    });
    await_successor(old_master);
    return old_master;
}

Server& SentinelGroup::crash_master() {
    Server& old_master = master();
    old_master.kill();
    await_successor(old_master);
    return old_master;
}

void SentinelGroup::await_successor(const Server& old_master) {
    await("the sentinels to name a new master", [&] {
        const int port = master().port();
        return port != old_master.port() &&
               std::ranges::all_of(sentinels_.responsive(),
                                   [port](const Server* sentinel) { return master_port(*sentinel) == port; });
    });
}

void SentinelGroup::settle() {
    const Server& current = master();
    for (const Server* node : nodes_.responsive()) {
        if (node == &current) {
            continue;
        }
        node->require(replicate_command(current));
        await("a replica to join " + current.address(), [&] {
            return replicates(*node, current) &&
                   std::ranges::all_of(sentinels_.responsive(),
                                       [node](const Server* sentinel) { return trusts(*sentinel, *node); });
        });
    }
}

}  // namespace support
