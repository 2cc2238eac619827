#include "support/replicated.hpp"

#include <algorithm>

namespace support {
namespace {

/// Writes more than the master keeps for a replica that is away, and leaves no key behind.
void overflow_backlog(const Server& master, const std::string& key) {
    const std::string filler = (key.contains('{') ? key : '{' + key + '}') + ":filler";
    const std::string block(65'536, '.');
    const std::size_t backlog = std::stoul(master.info("repl_backlog_size"));
    for (std::size_t written = 0; written < 2 * backlog; written += block.size()) {
        master.require({"SET", filler, block});
    }
    master.require({"DEL", filler});
}

}  // namespace

Server& Replicated::fail_over(const std::string& key) {
    Server& old_master = master_of(key);
    hand_over(old_master);
    return old_master;
}

Server& Replicated::crash_master(const std::string& key) {
    Server& old_master = master_of(key);
    old_master.kill();
    await_successor(old_master);
    return old_master;
}

Server& Replicated::add_replica(const std::string& key, const Arguments& extra) {
    const Server& current = master_of(key);
    Server& added = nodes_.add(static_cast<Host>(nodes_.size()), extra);
    attach(added, current);
    return added;
}

void Replicated::remove_replica(Server& replica) {
    replica.kill();
    forget(replica);
}

Server& Replicated::replace_replica(const std::string& key) {
    const Server& current = master_of(key);
    Server& removed = nodes_.replica_of(current);
    remove_replica(removed);
    Server& added = nodes_.add(removed.host());
    attach(added, current);
    settle();
    return added;
}

void Replicated::resynchronise_replica(const std::string& key) {
    const Server& current = master_of(key);
    const Server& laggard = nodes_.replica_of(current);
    const std::string full_syncs = current.info("sync_full");
    // The master refuses this password, whether or not it asks for one.
    const std::string password = laggard.setting("masterauth");
    laggard.require({"CONFIG", "SET", "masterauth", "not the password"});
    laggard.require({"CLIENT", "KILL", "TYPE", "master"});
    overflow_backlog(current, key.empty() ? "key" : key);
    laggard.require({"CONFIG", "SET", "masterauth", password});
    await("a full synchronisation", [&] { return current.info("sync_full") != full_syncs; });
    settle();
}

void Replicated::rolling_restart() {
    std::vector<Server*> replicas_first = nodes_.responsive();
    std::ranges::partition(replicas_first, [](const Server* node) { return !is_master(*node); });
    for (Server* node : replicas_first) {
        if (is_master(*node)) {
            hand_over(*node);
            settle();
        }
        node->restart();
        settle();
    }
}

}  // namespace support
