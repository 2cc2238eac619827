#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "support/servers.hpp"

namespace support {

struct ClusterOptions {
    bool replicas = false;  ///< One for each master.
    Transport transport = Transport::plain;
    std::chrono::milliseconds node_timeout{2000};
    Arguments extra{};  ///< For every node.
};

/// A Redis Cluster of three masters. It takes over two seconds to start, since a new master waits that long
/// before it accepts writes, so share one between tests. Use it from one thread at a time.
class Cluster {
public:
    explicit Cluster(const ClusterOptions& options = {});

    /// The URL of a responsive node.
    [[nodiscard]] std::string url() { return any_node().url(); }
    [[nodiscard]] Servers& nodes() { return nodes_; }
    [[nodiscard]] int slot_of(const std::string& key);
    [[nodiscard]] Server& master_of(const std::string& key);
    /// Waits until the key's master has a replica in step with it.
    [[nodiscard]] Server& replica_of(const std::string& key);

    /// Promotes the replica of the key's master in good order, and settles. Returns the old master.
    Server& fail_over(const std::string& key);
    /// Kills the key's master, and waits until its replica serves the key. Returns the dead node, which
    /// comes back as a replica with `restart()` and then `settle()`.
    Server& crash_master(const std::string& key);

    /// Leaves the key's slot half-migrated, with its keys still on the source. Returns the target.
    Server& begin_migration(const std::string& key);
    /// Moves the keys that are in the migrating slot, and leaves it migrating.
    void move_keys(const std::string& key);
    /// Moves the remaining keys and then the slot, and settles.
    void finish_migration(const std::string& key);
    /// Moves the lowest `slots` slots of the key's master to another with `redis-cli --cluster reshard`
    /// (the program in $REDIS_CLI, if set), and settles.
    void reshard(const std::string& key, int slots);

    /// Waits until the responsive nodes agree on a healthy cluster in which each has its place.
    void settle();

private:
    [[nodiscard]] Server& any_node() { return *nodes_.responsive().at(0); }
    [[nodiscard]] Server& node_with_id(const std::string& id);
    [[nodiscard]] Server& master_other_than(const Server& master);
    [[nodiscard]] bool settled();
    void assign_slots();
    void introduce_nodes();
    void attach_replicas();

    Transport transport_;
    Servers nodes_;
    std::map<const Server*, std::string> ids_;
    std::map<int, Server*> migration_targets_;
};

}  // namespace support
