// What Sentinel, a Cluster and a master behind one address have in common: replicas, on a network.
//
// The checker excuses no overlap and no falling fence here, so the faults stay clear of what
// docs/failover.md puts out of reach:
//
// - No master restarts empty unless it has been replaced, and no empty replica is there to be promoted.
// - A failover is forced only when every replica has caught up.
// - No master fails while a slot moves, or before its replicas have the slot's keys.
// - No client is new while the address moves to a replica that is behind.
// - A partition that lasts until a failover heals all at once, so no failover is left that only unreachable
//   voters know of.
//
// A guarded write that no replica has is lost with its master. Each fault that does so records a Rollback.
#pragma once

#include "chaos/partition.hpp"
#include "support/replicated.hpp"

namespace chaos {

class ReplicatedStage : public Stage {
public:
    std::vector<Fault> faults() override;
    std::vector<support::Server*> servers() override { return group().nodes().responsive(); }
    support::Server& master_of(std::size_t name) override { return group().master_of(names.at(name)); }

protected:
    /// The faults strike the master of this name and its replicas.
    static constexpr const char* key = names.front();

    [[nodiscard]] static support::Arguments node_arguments(Timeouts timeouts);

    [[nodiscard]] support::Network& network() { return network_; }
    [[nodiscard]] support::Server& master() { return master_of(0); }
    [[nodiscard]] std::vector<support::Server*> replicas();
    /// Waits until every replica has what its master has now.
    void catch_up();
    /// Waits until the deployment is healthy again.
    void recover();

    /// The replication ID of each mutex's master, at a time up to which the replicas have everything.
    struct Checkpoint {
        Time time;
        std::array<std::string, mutex_count> replication_ids;
    };
    [[nodiscard]] Checkpoint checkpoint();
    /// Recovers, and records a Rollback up to `until` for each name that has had another master since.
    void recover_from(const Checkpoint& checkpoint, Time until);

private:
    [[nodiscard]] virtual support::Replicated& group() = 0;
    /// Returns once one of `heirs` has been promoted, in place of a master that they cannot reach. The result
    /// is the time from which no write to that master may count.
    virtual Time replace_master(const std::vector<support::Server*>& heirs) = 0;
    /// For the faults that call `replace_master`.
    [[nodiscard]] virtual NewClients new_clients_in_takeover() const = 0;
    /// How long those faults spare a new master.
    [[nodiscard]] virtual Clock::duration rest_after_failover() const { return {}; }

    [[nodiscard]] std::vector<Fault> replica_faults();
    [[nodiscard]] std::vector<Fault> planned_failovers();
    [[nodiscard]] support::Server& any_replica(Dice& dice);
    void kill_master(Dice& dice, const Meanwhile& meanwhile);
    void stop_master(Dice& dice, const Meanwhile& meanwhile);
    void kill_master_ahead_of_replicas(Dice& dice, const Meanwhile& meanwhile);
    void cut_master_off(Dice& dice, const Meanwhile& meanwhile);

    support::Network network_;
    support::Host master_host_ = support::outside;  ///< As of the last recovery.
    Time master_since_{};
};

}  // namespace chaos
