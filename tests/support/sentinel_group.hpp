#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "support/replicated.hpp"

namespace support {

/// The leader of a planned failover announces the new master at once, unless that crosses its regular hello.
/// The news then takes two seconds more, for which no client can grant a lock. A repetition rules that out.
enum class Announcement { left_to_the_leader, repeated };

/// A time that is not set is the server's default on a network, and a short one elsewhere.
struct SentinelOptions {
    int replicas = 1;
    Transport transport = Transport::plain;
    std::optional<std::chrono::milliseconds> down_after{};
    Arguments extra{};  ///< For the master and the replicas.
    Network* network = nullptr;
    std::optional<std::chrono::milliseconds> failover_timeout{};
    /// How often the sentinels look for replicas. Redis 6.2 always takes ten seconds.
    std::optional<std::chrono::milliseconds> info_period{};
    Announcement announcement = Announcement::left_to_the_leader;
};

/// A master, its replicas, and three sentinels that have a password. Sentinel i shares host i with node i.
///
/// After `fail_over`, the old master goes on acting as one for eight seconds or more, or until `settle`.
class SentinelGroup final : public Replicated {
public:
    static constexpr const char* service = "locks";
    static constexpr const char* password = "sentinel-secret";

    explicit SentinelGroup(const SentinelOptions& options = {});

    /// redis[s]+sentinel://host:port,host:port,host:port/service?sentinel_password=...
    [[nodiscard]] std::string url() override;
    [[nodiscard]] Servers& sentinels() { return sentinels_; }
    /// The master that the best informed of the responsive sentinels names.
    [[nodiscard]] Server& master_of(const std::string& key) override;

    /// The nodes, and then the sentinels.
    void rolling_restart() override;
    /// Makes every other responsive node a replica of the master now, and waits until the sentinels know.
    void settle() override;

private:
    void hand_over(Server& master) override;
    void await_successor(const Server& old_master) override;
    /// Resets the sentinels in turn, which is the only way to make them forget.
    void forget(const Server& removed) override;
    void announce(const Server& sender);
    void set_info_period();
    [[nodiscard]] bool sentinels_agree();
    [[nodiscard]] bool settled();

    SentinelOptions options_;
    Servers sentinels_;
};

/// The fields of SENTINEL MASTER for the service.
[[nodiscard]] std::map<std::string, std::string> view_of(const Server& sentinel);

}  // namespace support
