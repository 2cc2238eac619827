// Routine maintenance loses no held lock, and stops grants only briefly.
#include "failover/maintenance.hpp"

namespace failover {
namespace {

/// Long enough for a Cluster to flag the replica as failed.
constexpr std::chrono::milliseconds past_node_timeout = 20s;

void expect_frozen_replica_is_harmless(Replicated& deployment) {
    Workload workload = workload_on(deployment.url());
    Server& replica = deployment.replica_of(job);
    workload.expect_undisturbed("frozen", routine_stop, [&] {
        replica.freeze();
        std::this_thread::sleep_for(absence);
    });
    workload.expect_undisturbed("thawed", routine_stop, [&] {
        replica.thaw();
        deployment.settle();
    });
}

/// With `fill`, a master takes three seconds to send its data and a replica as long to load it. A few hundred
/// megabytes would do the same, at the cost of a busy processor.
const Arguments slow_synchronisation{"--rdb-key-save-delay", "10000", "--key-load-delay", "10000"};

void fill(const Server& master) {
    for (int i = 0; i < 300; ++i) master.require({"SET", job + ":data:" + std::to_string(i), "value"});
}

void expect_new_replicas_are_harmless(Replicated& deployment) {
    fill(deployment.master_of(job));
    Workload workload = workload_on(deployment.url());
    workload.expect_undisturbed("replaced", routine_stop, [&] { deployment.replace_replica(job); });
    workload.expect_undisturbed("resynchronised", routine_stop,
                                [&] { deployment.resynchronise_replica(job); });
    workload.expect_undisturbed("added", routine_stop, [&] {
        deployment.add_replica(job);
        deployment.settle();
    });
}

TEST(SentinelReplicaDies, Harmlessly) {
    Network network;
    SentinelGroup group{{.network = &network}};
    expect_dead_replica_is_harmless(group, group.url());
}

TEST(ClusterReplicaDies, Harmlessly) {
    Network network;
    Cluster cluster{{.replicas = true, .network = &network}};
    expect_dead_replica_is_harmless(cluster, cluster.url(), past_node_timeout);
}

TEST(OneAddressReplicaDies, Harmlessly) {
    Network network;
    OneAddress service{{.network = &network}};
    expect_dead_replica_is_harmless(service, service.url());
}

TEST(SentinelReplicaFreezes, Harmlessly) {
    Network network;
    SentinelGroup group{{.network = &network}};
    expect_frozen_replica_is_harmless(group);
}

TEST(ClusterReplicaFreezes, Harmlessly) {
    Network network;
    Cluster cluster{{.replicas = true, .network = &network}};
    expect_frozen_replica_is_harmless(cluster);
}

TEST(OneAddressReplicaFreezes, Harmlessly) {
    Network network;
    OneAddress service{{.network = &network}};
    expect_frozen_replica_is_harmless(service);
}

TEST(SentinelReplicaSynchronises, Harmlessly) {
    Network network;
    SentinelGroup group{{.extra = slow_synchronisation, .network = &network}};
    expect_new_replicas_are_harmless(group);
}

TEST(ClusterReplicaSynchronises, Harmlessly) {
    Network network;
    Cluster cluster{{.replicas = true, .extra = slow_synchronisation, .network = &network}};
    expect_new_replicas_are_harmless(cluster);
}

TEST(OneAddressReplicaSynchronises, Harmlessly) {
    Network network;
    OneAddress service{{.extra = slow_synchronisation, .network = &network}};
    expect_new_replicas_are_harmless(service);
}

TEST(SentinelPlannedFailover, WithTwoReplicasIsBrief) {
    Network network;
    SentinelGroup group{{.replicas = 2, .network = &network, .announcement = Announcement::repeated}};
    workload_on(group.url()).expect_undisturbed("failover", failover_stop, [&] {
        const Server& old_master = group.fail_over();
        await("the sentinels to demote the old master", [&] { return !is_master(old_master); });
        group.settle();
    });
}

TEST(SentinelRollingRestart, IsBrief) {
    Network network;
    SentinelGroup group{{.network = &network, .announcement = Announcement::repeated}};
    workload_on(group.url()).expect_undisturbed("restarts", failover_stop, [&] { group.rolling_restart(); });
}

// With the default node timeout, the news of each restart would take seconds to spread.
TEST(ClusterRollingRestart, IsBrief) {
    Network network;
    Cluster cluster{{.replicas = true,
                     .node_timeout = shortest_timeout,
                     .extra = {"--repl-diskless-sync-delay", "1"},
                     .network = &network}};
    workload_on(cluster.url()).expect_undisturbed("restarts", failover_stop, [&] {
        cluster.rolling_restart();
    });
}

TEST(OneAddressRollingRestart, CostsOnePause) {
    Network network;
    OneAddress service{{.network = &network}};
    workload_on(service.url()).expect_undisturbed("restarts", Options{}.ttl + failover_stop, [&] {
        service.rolling_restart();
    });
}

TEST(QuorumMaintenance, OfOneServerAtATimeIsHarmless) {
    Network network;
    Servers servers{network, 3};
    await_uptime(servers, short_lease.ttl);
    Workload workload{Quorum{servers.urls()}, Quorum{servers.urls()}, short_lease};
    workload.expect_undisturbed("frozen", routine_stop, [&] {
        servers[0].freeze();
        std::this_thread::sleep_for(short_lease.ttl + 1s);
        servers[0].thaw();
        await("its copy to be restored", [&] { return has_key(servers[0], job); });
    });
    workload.expect_undisturbed("restarts", routine_stop, [&] {
        for (Server& server : servers) {
            server.restart();
            await_uptime(servers, short_lease.ttl);
        }
    });
}

}  // namespace
}  // namespace failover
