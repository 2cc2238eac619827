#include "support/cluster.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace support {
namespace {

constexpr std::size_t slot_count = 16'384;

/// A row of CLUSTER SLOTS. Nodes go by their ids, since the ports shown vary with version and transport.
struct SlotRange {
    long long first;
    long long last;
    std::string master;
    std::set<std::string> replicas{};

    bool operator==(const SlotRange&) const = default;
};

std::vector<SlotRange> slot_ranges(const Server& node) {
    std::vector<SlotRange> ranges;
    for (const Value& row : node.require({"CLUSTER", "SLOTS"}).elements) {
        const std::vector<Value>& fields = row.elements;
        SlotRange range{fields.at(0).integer, fields.at(1).integer, fields.at(2).elements.at(2).text};
        for (std::size_t i = 3; i < fields.size(); ++i) {
            range.replicas.insert(fields[i].elements.at(2).text);
        }
        ranges.push_back(std::move(range));
    }
    std::ranges::sort(ranges, {}, &SlotRange::first);
    return ranges;
}

bool reports_ok(const Server* node) {
    return node->require({"CLUSTER", "INFO"}).text.contains("cluster_state:ok");
}

std::chrono::milliseconds node_timeout(const ClusterOptions& options) {
    return options.node_timeout.value_or(std::chrono::seconds{options.network != nullptr ? 15 : 2});
}

void meet(const Server& node, const Server& other) {
    node.require(
        {"CLUSTER", "MEET", "127.0.0.1", std::to_string(other.port()), std::to_string(other.bus_port())});
}

Arguments node_arguments(const ClusterOptions& options) {
    Arguments arguments{"--cluster-node-timeout", std::to_string(node_timeout(options).count())};
    if (!is_redis_6_0()) arguments.insert(arguments.end(), {"--cluster-allow-replica-migration", "no"});
    if (options.network == nullptr) {
        arguments.insert(arguments.end(), {"--cluster-replica-validity-factor", "0"});
        // CLUSTER SLOTS hides a replica until something has been replicated to it, if only a ping.
        arguments.insert(arguments.end(), {"--repl-ping-replica-period", "1"});
    }
    arguments.insert(arguments.end(), options.extra.begin(), options.extra.end());
    return arguments;
}

}  // namespace

Cluster::Cluster(const ClusterOptions& options)
    : Replicated{Servers{static_cast<int>(options.masters) * (options.replicas ? 2 : 1),
                         node_arguments(options), options.transport, Mode::cluster, options.network}},
      node_timeout_{node_timeout(options)} {
    for (const Server& node : nodes()) {
        ids_[&node] = node.require({"CLUSTER", "MYID"}).text;
        node.require({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(ids_.size())});
    }
    assign_slots(options.masters);
    introduce_nodes();
    for (std::size_t i = options.masters; i < nodes().size(); ++i) {
        replicate(nodes()[i], nodes()[i - options.masters]);
    }
    for (std::size_t i = options.masters; i < nodes().size(); ++i) {
        await_replicas(nodes()[i - options.masters], 1);
    }
    settle();
}

void Cluster::assign_slots(std::size_t masters) {
    for (std::size_t i = 0; i < masters; ++i) {
        Arguments command{"CLUSTER", "ADDSLOTS"};
        for (std::size_t slot = slot_count * i / masters; slot < slot_count * (i + 1) / masters; ++slot) {
            command.push_back(std::to_string(slot));
        }
        nodes()[i].require(command);
    }
}

// Every pair meets directly, which is quicker than gossip.
void Cluster::introduce_nodes() {
    for (std::size_t i = 0; i < nodes().size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
            meet(nodes()[i], nodes()[j]);
        }
    }
}

void Cluster::replicate(const Server& replica, const Server& master) {
    const Arguments command{"CLUSTER", "REPLICATE", ids_.at(&master)};
    await("a replica to meet its master", [&] { return !replica.command(command).error; });
}

void Cluster::attach(const Server& replica, const Server& master) {
    ids_[&replica] = replica.require({"CLUSTER", "MYID"}).text;
    for (const Server* node : nodes().responsive()) {
        if (node != &replica) meet(replica, *node);
    }
    replicate(replica, master);
}

void Cluster::forget(const Server& removed) {
    // A node that has already been told by its peers answers with an error.
    for (const Server* node : nodes().responsive()) node->command({"CLUSTER", "FORGET", ids_.at(&removed)});
}

std::string Cluster::url_of_all() {
    std::string text = url();
    for (const Server* node : nodes().responsive()) {
        if (node != &any_node()) text += ',' + node->address();
    }
    return text;
}

int Cluster::slot_of(const std::string& key) {
    return static_cast<int>(any_node().require({"CLUSTER", "KEYSLOT", key}).integer);
}

Server& Cluster::master_of(const std::string& key) {
    const int slot = slot_of(key);
    for (const SlotRange& range : slot_ranges(any_node())) {
        if (range.first <= slot && slot <= range.last) {
            return node_with_id(range.master);
        }
    }
    throw std::runtime_error{"no node serves slot " + std::to_string(slot)};
}

void Cluster::hand_over(Server& master) {
    const Server& heir = nodes().replica_of(master);
    await("a planned failover", [&] {
        // An attempt that has not succeeded within five seconds is abandoned.
        heir.command({"CLUSTER", "FAILOVER"});
        return eventually([&] { return is_master(heir); }, std::chrono::seconds{6});
    });
    settle();
    // Redis 6.2 leaves it paused for ten seconds, even if it is promoted again.
    master.require({"CLIENT", "UNPAUSE"});
}

void Cluster::await_successor(const Server& dead_master) {
    const auto replaced = [&] {
        return std::ranges::count(slot_ranges(any_node()), ids_.at(&dead_master), &SlotRange::master) == 0;
    };
    await("a failover", replaced, patience + node_timeout_);
    settle();
}

Server& Cluster::begin_migration(const std::string& key) {
    const int slot = slot_of(key);
    const Server& source = master_of(key);
    Server& target = master_other_than(source);
    target.require({"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", ids_.at(&source)});
    source.require({"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", ids_.at(&target)});
    migration_targets_[slot] = &target;
    return target;
}

void Cluster::move_keys(const std::string& key) {
    const int slot = slot_of(key);
    const Server& source = master_of(key);
    const std::string port = std::to_string(migration_targets_.at(slot)->port());
    while (true) {
        const Value keys = source.require({"CLUSTER", "GETKEYSINSLOT", std::to_string(slot), "1000"});
        if (keys.elements.empty()) {
            return;
        }
        Arguments migrate{"MIGRATE", "127.0.0.1", port, "", "0", std::to_string(patience.count()), "KEYS"};
        for (const Value& name : keys.elements) {
            migrate.push_back(name.text);
        }
        source.require(migrate);
    }
}

void Cluster::finish_migration(const std::string& key) {
    move_keys(key);
    const int slot = slot_of(key);
    const Server& source = master_of(key);
    const Server& target = *migration_targets_.extract(slot).mapped();
    for (const Server* node : {&target, &source}) {
        node->require({"CLUSTER", "SETSLOT", std::to_string(slot), "NODE", ids_.at(&target)});
    }
    settle();
}

void Cluster::reshard(const std::string& key, int slots) {
    const Server& source = master_of(key);
    Arguments command{environment("REDIS_CLI", "redis-cli")};
    command.insert(command.end(), {"--cluster", "reshard", source.address(), "--cluster-yes"});
    command.insert(command.end(), {"--cluster-slots", std::to_string(slots)});
    command.insert(command.end(), {"--cluster-from", ids_.at(&source)});
    command.insert(command.end(), {"--cluster-to", ids_.at(&master_other_than(source))});
    run_checked(command);
    settle();
}

void Cluster::settle() {
    if (eventually([this] { return settled(); }, patience + node_timeout_)) return;
    std::string views;
    for (const Server* node : nodes().responsive()) views += '\n' + node->require({"CLUSTER", "NODES"}).text;
    throw std::runtime_error{"the cluster did not settle; its nodes say:" + views};
}

bool Cluster::settled() {
    const std::vector<Server*> all = nodes().responsive();
    if (!std::ranges::all_of(all, reports_ok)) {
        return false;
    }
    const std::vector<SlotRange> ranges = slot_ranges(any_node());
    return std::ranges::all_of(all, [&](const Server* node) {
        const auto has_place = [&](const SlotRange& range) {
            const std::string& id = ids_.at(node);
            return range.master == id ||
                   (range.replicas.contains(id) && replicates(*node, node_with_id(range.master)));
        };
        return slot_ranges(*node) == ranges && std::ranges::any_of(ranges, has_place);
    });
}

Server& Cluster::node_with_id(const std::string& id) {
    for (Server& node : nodes()) {
        if (ids_.at(&node) == id) {
            return node;
        }
    }
    throw std::out_of_range{"no node " + id};
}

Server& Cluster::master_other_than(const Server& master) {
    for (const SlotRange& range : slot_ranges(any_node())) {
        if (range.master != ids_.at(&master)) {
            return node_with_id(range.master);
        }
    }
    throw std::runtime_error{"one master has every slot"};
}

}  // namespace support
