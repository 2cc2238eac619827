#pragma once

#include <chrono>
#include <string>

#include "support/servers.hpp"

namespace support {

struct SentinelOptions {
    int replicas = 1;
    Transport transport = Transport::plain;
    std::chrono::milliseconds down_after{1000};
    Arguments extra{};  ///< For the master and the replicas.
};

/// A master, its replicas, and three sentinels that have a password. Use it from one thread at a time.
class SentinelGroup {
public:
    static constexpr const char* service = "locks";
    static constexpr const char* password = "sentinel-secret";

    explicit SentinelGroup(const SentinelOptions& options = {});

    /// redis[s]+sentinel://host:port,host:port,host:port/service?sentinel_password=...
    [[nodiscard]] std::string url();
    /// The master and the replicas.
    [[nodiscard]] Servers& nodes() { return nodes_; }
    [[nodiscard]] Servers& sentinels() { return sentinels_; }
    /// The master that the first responsive sentinel names.
    [[nodiscard]] Server& master();
    /// Waits until the master has a replica in step with it.
    [[nodiscard]] Server& replica();

    /// Runs SENTINEL FAILOVER, and waits until every sentinel names the new master. Returns the old one,
    /// which goes on acting as a master for eight seconds or more, or until `settle`.
    Server& fail_over();
    /// Kills the master, and waits until every sentinel names another. Returns the dead node, which comes
    /// back as a replica with `restart()` and then `settle()`.
    Server& crash_master();
    /// Makes every other responsive node a replica of the master now, and waits until the sentinels know.
    void settle();

private:
    void introduce_sentinels();
    void await_successor(const Server& old_master);

    Transport transport_;
    Servers nodes_;
    Servers sentinels_;
};

}  // namespace support
