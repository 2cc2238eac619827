// The network splits a replicated deployment, and the side without the master elects another.
#include "failover/partitions.hpp"

namespace failover {
namespace {

TEST(SentinelStaggeredPartition, TheCutOffHolderIsToldBeforeTheOtherWins) {
    Network network;
    SentinelGroup group{{.network = &network, .failover_timeout = prompt_reelection}};
    expect_safe_in_staggered_partition(network, group, group.url());
}

TEST(ClusterStaggeredPartition, TheCutOffHolderIsToldBeforeTheOtherWins) {
    Network network;
    Cluster cluster{{.replicas = true, .network = &network}};
    expect_safe_in_staggered_partition(network, cluster, cluster.url_of_all());
}

// The holder reaches every sentinel throughout, and each names its master until the timeout has passed.
TEST(SentinelOneWayPartition, AHolderThatAloneHearsTheMasterIsToldOrFollows) {
    Network network;
    SentinelGroup group{
        {.down_after = shortest_timeout, .network = &network, .failover_timeout = prompt_reelection}};
    Mutex holder{Client{network.from(holder_host, group.url())}, job, short_lease};
    Mutex rival{Client{network.from(1, group.url())}, job, short_lease};
    const Server& replica = group.replica();
    holder.lock();

    network.cut_one_way(0, 1);
    network.cut_one_way(0, 2);
    await("a failover", [&] { return is_master(replica); }, 2 * patience);

    expect_one_holder(holder, rival);
    network.heal();
}

// WAIT counts its acknowledgements like any other replica's.
TEST(SentinelPartitionWithBystander, AReplicaThatCannotBePromotedVouchesForNothing) {
    Network network;
    SentinelGroup group{{.replicas = 2,
                         .down_after = shortest_timeout,
                         .network = &network,
                         .failover_timeout = prompt_reelection,
                         .info_period = 1s}};
    group.remove_replica(group.nodes()[2]);
    const Host bystander = group.add_replica({}, {"--replica-priority", "0"}).host();
    group.settle();
    Mutex holder{Client{network.from(0, group.url())}, job};
    Mutex rival{Client{network.from(1, group.url())}, job};
    holder.lock();

    for (const Host far : {1, 2}) {
        network.cut(0, far);
        network.cut(bystander, far);
        std::this_thread::sleep_for(3s);
    }

    expect_told_before_rival_wins(holder, rival, 2 * patience);
    network.heal();
}

}  // namespace
}  // namespace failover
