#include "support/servers.hpp"

#include <stdexcept>
#include <thread>
#include <utility>

namespace support {

Servers::Servers(int count, Arguments extra, Transport transport, Mode mode, Network* network)
    : extra_{std::move(extra)}, transport_{transport}, mode_{mode}, network_{network} {
    for (Host host = 0; host < count; ++host) add(host);
}

Server& Servers::add(Host host, const Arguments& further) {
    Arguments arguments = extra_;
    arguments.insert(arguments.end(), further.begin(), further.end());
    return servers_.emplace_back(arguments, transport_, mode_, Place{network_, host});
}

void Servers::rolling_restart(std::chrono::milliseconds interval) {
    for (Server* server : responsive()) {
        server->restart();
        std::this_thread::sleep_for(interval);
    }
}

std::vector<std::string> Servers::urls() const {
    std::vector<std::string> all;
    all.reserve(servers_.size());
    for (const Server& server : servers_) {
        all.push_back(server.url());
    }
    return all;
}

std::vector<Server*> Servers::responsive() {
    std::vector<Server*> found;
    for (Server& server : servers_) {
        if (server.responsive()) {
            found.push_back(&server);
        }
    }
    return found;
}

Server& Servers::on_port(int port) {
    for (Server& server : servers_) {
        if (server.port() == port) {
            return server;
        }
    }
    throw std::out_of_range{"no server on port " + std::to_string(port)};
}

Server& Servers::replica_of(const Server& master) {
    Server* replica = nullptr;
    await("a replica of " + master.address(), [&] {
        for (Server* server : responsive()) {
            replica = replicates(*server, master) ? server : replica;
        }
        return replica != nullptr;
    });
    return *replica;
}

void await_uptime(Servers& servers, std::chrono::milliseconds ttl) {
    for (const Server& server : servers) {
        await("a server to age",
              [&] { return std::chrono::seconds{std::stoi(server.info("uptime_in_seconds")) - 1} > ttl; });
    }
}

bool is_master(const Server& server) { return server.info("role") == "master"; }

long long replication_offset(const Server& server) { return std::stoll(server.info("master_repl_offset")); }

bool replicates(const Server& replica, const Server& master) {
    return replica.info("master_port") == std::to_string(master.port()) &&
           replica.info("master_link_status") == "up";
}

bool keeps_up(const Server& replica, const Server& master) {
    if (!replicates(replica, master)) return false;
    const long long written = replication_offset(master);
    const auto has_it = [&] { return replication_offset(replica) >= written; };
    return eventually(has_it, std::chrono::milliseconds{100});
}

void follow(const Server& replica, const Server& master) {
    replica.require({"REPLICAOF", "127.0.0.1", std::to_string(master.port())});
    replica.require({"CONFIG", "REWRITE"});
}

void promote(const Server& replica) {
    replica.require({"REPLICAOF", "NO", "ONE"});
    replica.require({"CONFIG", "REWRITE"});
}

void await_replicas(const Server& master, int count) {
    const std::string sync_delay = master.setting("repl-diskless-sync-delay");
    master.require({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
    // FLUSHALL can crash Redis 6.2.6 while a replica synchronises.
    for (int i = 0; i < count; ++i) {
        await("a replica to be online",
              [&] { return master.info("slave" + std::to_string(i)).contains("state=online"); });
    }
    await("the replicas of " + master.address(), [&] {
        master.require({"FLUSHALL"});
        return master.require({"WAIT", std::to_string(count), "50"}).integer >= count;
    });
    master.require({"CONFIG", "SET", "repl-diskless-sync-delay", sync_delay});
}

void follow_first(Servers& servers) {
    for (std::size_t i = 1; i < servers.size(); ++i) follow(servers[i], servers[0]);
    await_replicas(servers[0], static_cast<int>(servers.size()) - 1);
}

}  // namespace support
