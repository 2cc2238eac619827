#include "support/servers.hpp"

#include <stdexcept>

namespace support {

Servers::Servers(int count, const Arguments& extra, Transport transport, Mode mode) {
    for (int i = 0; i < count; ++i) {
        servers_.emplace_back(extra, transport, mode);
    }
}

std::vector<std::string> Servers::urls() const {
    std::vector<std::string> all;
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

bool replicates(const Server& replica, const Server& master) {
    return replica.info("master_port") == std::to_string(master.port()) &&
           replica.info("master_link_status") == "up";
}

void await_replicas(const Server& master, int count) {
    // FLUSHALL can crash Redis 6.2.6 while a replica synchronises.
    for (int i = 0; i < count; ++i) {
        await("a replica to be online", [&] {
            return master.info("slave" + std::to_string(i)).find("state=online") != std::string::npos;
        });
    }
    await("the replicas of " + master.address(), [&] {
        master.require({"FLUSHALL"});
        return master.require({"WAIT", std::to_string(count), "50"}).integer >= count;
    });
}

}  // namespace support
