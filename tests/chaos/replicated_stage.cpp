#include "chaos/replicated_stage.hpp"

#include <functional>
#include <thread>
#include <utility>

namespace chaos {
namespace {

using support::Server;

Hosts hosts_of(const std::vector<Server*>& servers) {
    Hosts hosts;
    for (const Server* server : servers) hosts.push_back(server->host());
    return hosts;
}

}  // namespace

support::Arguments ReplicatedStage::node_arguments(Timeouts timeouts) {
    if (timeouts == Timeouts::defaults) return {};
    // A Cluster lists a replica only once something has been replicated to it, if only a ping.
    return {"--repl-diskless-sync-delay", "0", "--repl-ping-replica-period", "1"};
}

std::vector<Fault> ReplicatedStage::faults() {
    std::vector<Fault> all;
    for (const std::vector<Fault>& some : {server_faults(*this), replica_faults(), planned_failovers(),
                                           brief_partitions(*this, network_, [this] { recover(); })}) {
        all.insert(all.end(), some.begin(), some.end());
    }
    const auto add_takeover = [&](const char* name, auto method, Kind kind) {
        const auto strike = [this, method](Dice& dice, const Meanwhile& meanwhile) {
            std::this_thread::sleep_until(master_since_ + rest_after_failover());
            std::invoke(method, this, dice, meanwhile);
        };
        all.push_back({name, strike, kind, new_clients_in_takeover()});
    };
    add_takeover("master killed, and replaced", &ReplicatedStage::kill_master, Kind::failover);
    add_takeover("master stopped, and replaced", &ReplicatedStage::stop_master, Kind::slow);
    add_takeover("master killed ahead of its replicas, and replaced",
                 &ReplicatedStage::kill_master_ahead_of_replicas, Kind::slow);
    add_takeover("master cut off in stages, and replaced", &ReplicatedStage::cut_master_off, Kind::failover);
    return all;
}

std::vector<Fault> ReplicatedStage::replica_faults() {
    return {
        {"replica killed",
         [this](Dice& dice, const Meanwhile& meanwhile) {
             Server& replica = any_replica(dice);
             replica.kill();
             meanwhile();
             replica.restart();
             recover();
         }},
        {"replica stopped",
         [this](Dice& dice, const Meanwhile& meanwhile) {
             Server& replica = any_replica(dice);
             replica.freeze();
             meanwhile();
             replica.thaw();
             recover();
         }},
        {"replica delayed",
         [this](Dice& dice, const Meanwhile& meanwhile) {
             const support::Host host = any_replica(dice).host();
             network_.delay(master().host(), host, dice.up_to(ttl / 3));
             meanwhile();
             network_.heal();
             recover();
         }},
        {"replica resynchronised",
         [this](Dice&, const Meanwhile&) {
             group().resynchronise_replica(key);
             recover();
         }},
        {"replica added",
         [this](Dice&, const Meanwhile& meanwhile) {
             group().add_replica(key);
             meanwhile();
             recover();
         }},
        {.name = "replica removed or replaced",
         .strike =
             [this](Dice& dice, const Meanwhile&) {
                 if (replicas().size() > 1) {
                     group().remove_replica(any_replica(dice));
                 } else {
                     group().replace_replica(key);
                 }
                 recover();
             },
         .kind = Kind::slow},
    };
}

std::vector<Fault> ReplicatedStage::planned_failovers() {
    const auto fail_over = [this](Dice&, const Meanwhile& meanwhile) {
        catch_up();
        note("  failing over from host " + std::to_string(master().host()));
        group().fail_over(key);
        meanwhile();  // Under Sentinel there are two masters now.
        recover();
    };
    return {
        {"planned failover", fail_over, Kind::failover},
        {.name = "planned failover as a replica returns",
         .strike =
             [this, fail_over](Dice& dice, const Meanwhile& meanwhile) {
                 Server& replica = any_replica(dice);
                 replica.kill();
                 meanwhile();
                 replica.restart();
                 support::await("a replica to return",
                                [&] { return support::replicates(replica, master()); });
                 fail_over(dice, meanwhile);
             },
         .kind = Kind::slow},
        {.name = "rolling restart",
         .strike =
             [this](Dice&, const Meanwhile&) {
                 group().rolling_restart();
                 recover();
             },
         .kind = Kind::slow},
    };
}

void ReplicatedStage::kill_master(Dice& /*dice*/, const Meanwhile& meanwhile) {
    catch_up();
    Server& old_master = master();
    const std::vector<Server*> heirs = replicas();
    old_master.kill();
    replace_master(heirs);
    meanwhile();
    group().settle();
    old_master.restart();
    recover();
}

void ReplicatedStage::stop_master(Dice& /*dice*/, const Meanwhile& meanwhile) {
    catch_up();
    Server& old_master = master();
    const std::vector<Server*> heirs = replicas();
    old_master.freeze();
    replace_master(heirs);
    meanwhile();
    old_master.thaw();
    note("  resumed");
    meanwhile();
    recover();
}

void ReplicatedStage::kill_master_ahead_of_replicas(Dice& dice, const Meanwhile& meanwhile) {
    const Checkpoint start = checkpoint();
    Server& old_master = master();
    const std::vector<Server*> heirs = replicas();
    Time killed;
    {
        Partition partition{*this, network_, dice};
        partition.cut({old_master.host()}, hosts_of(heirs), Direction::both);
        std::this_thread::sleep_for(ttl);
        meanwhile();
        old_master.kill();
        killed = Clock::now();
        note("  killed");
        replace_master(heirs);
        meanwhile();
    }
    group().settle();
    old_master.restart();
    recover_from(start, killed);
}

void ReplicatedStage::cut_master_off(Dice& dice, const Meanwhile& meanwhile) {
    const Checkpoint start = checkpoint();
    std::vector<Server*> heirs = replicas();
    Time replaced;
    {
        Partition partition{*this, network_, dice};
        Hosts side{master().host()};
        // A replica that stays with the master goes on acknowledging. It must not take a sentinel along.
        if (heirs.size() > 1 && heirs.back()->host() > 2 && dice.one_in(2)) {
            side.push_back(heirs.back()->host());
            heirs.pop_back();
        }
        const Direction direction = partition.random_direction();
        partition.cut(side, {heirs.front()->host()}, direction);
        std::this_thread::sleep_for(ttl);
        meanwhile();
        const Hosts workers = partition.some_workers();
        side.insert(side.end(), workers.begin(), workers.end());
        partition.cut_in_stages(side, direction, meanwhile);
        replaced = replace_master(heirs);
        std::this_thread::sleep_for(4 * ttl);  // For the workers on the far side to find the new master.
        meanwhile();
    }
    meanwhile();
    recover_from(start, replaced);
}

std::vector<Server*> ReplicatedStage::replicas() {
    const Server& current = master();
    std::vector<Server*> found = servers();
    std::erase_if(found, [&](const Server* server) { return !support::replicates(*server, current); });
    return found;
}

Server& ReplicatedStage::any_replica(Dice& dice) {
    const std::vector<Server*> all = replicas();
    return *all.at(dice.below(all.size()));
}

void ReplicatedStage::catch_up() {
    for (const Server* replica : servers()) {
        if (support::is_master(*replica)) continue;
        const Server& leader = group().nodes().on_port(std::stoi(replica->info("master_port")));
        const long long offset = replication_offset(leader);
        support::await("a replica to catch up", [&] {
            return support::replicates(*replica, leader) && replication_offset(*replica) >= offset;
        });
    }
}

void ReplicatedStage::recover() {
    group().settle();
    catch_up();
    const support::Host host = master().host();
    if (std::exchange(master_host_, host) != host) master_since_ = Clock::now();
    note("  recovered, with the master on host " + std::to_string(host));
}

ReplicatedStage::Checkpoint ReplicatedStage::checkpoint() {
    Checkpoint now{.time = Clock::now(), .replication_ids = {}};
    catch_up();
    for (std::size_t name = 0; name < mutex_count; ++name) {
        now.replication_ids.at(name) = master_of(name).info("master_replid");
    }
    return now;
}

void ReplicatedStage::recover_from(const Checkpoint& checkpoint, Time until) {
    recover();
    for (std::size_t name = 0; name < mutex_count; ++name) {
        if (master_of(name).info("master_replid") == checkpoint.replication_ids.at(name)) continue;
        record(Rollback{name, checkpoint.time, until});
    }
}

}  // namespace chaos
