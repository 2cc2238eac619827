// Sentinel promotes a replica that a client may not have counted on, or takes its time.
#include "failover/writer.hpp"

namespace failover {
namespace {

/// Thaws the replica, and returns once it has caught up.
void let_catch_up(Server& replica, const Server& master) {
    replica.thaw();
    await("the replica to catch up", [&] { return keeps_up(replica, master); });
}

TEST(FailoverToAReturnedReplica, LosesNoLockOrWrite) {
    Network network;
    SentinelGroup group{{.network = &network}};
    Writer writer{group.url()};
    Server& replica = group.replica();
    writer.await_progress();

    replica.freeze();
    std::this_thread::sleep_for(8s);
    let_catch_up(replica, group.master());

    expect_nothing_missing_after_failover(group, writer);
}

TEST(FailoverToANewReplica, LosesNoLockOrWrite) {
    Network network;
    SentinelGroup group{{.replicas = 0, .network = &network}};
    const Server& replica = group.add_replica();
    await("the replica to synchronise", [&] { return keeps_up(replica, group.master()); });
    await("a sentinel to be about to find it", [&] {
        const std::map<std::string, std::string> view = view_of(group.sentinels()[0]);
        return std::stoi(view.at("info-refresh")) > 9'700 || view.at("num-slaves") != "0";
    });
    Writer writer{group.url()};
    writer.await_progress();

    expect_nothing_missing_after_failover(group, writer);
}

TEST(FailoverToAnUnlistedReplica, LosesNothingIfItIsNotAnnounced) {
    Network network;
    SentinelGroup group{{.extra = {"--replica-announced", "no"}, .network = &network}};
    Writer writer{group.url()};
    writer.await_progress();
    expect_nothing_missing_after_failover(group, writer);
}

TEST(FailoverToAnUnlistedReplica, LosesNothingIfTheSentinelsHaveJustStarted) {
    Network network;
    SentinelGroup group{{.network = &network}};
    Server& replica = group.replica();
    // This draws out the moment in which a new sentinel has not heard from the replica.
    replica.freeze();
    for (Server& sentinel : group.sentinels()) sentinel.restart();
    Writer writer{group.url()};
    writer.await_progress();
    let_catch_up(replica, group.master());

    expect_nothing_missing_after_failover(group, writer);
}

// Only the leader knows of the failover, and the other two vouch for the old master long before it answers.
TEST(FailoverByADistantSentinel, LosesNoLockOrWrite) {
    Network network;
    SentinelGroup group{{.network = &network, .info_period = 1s}};
    // This moves the master away from the first sentinel, which leads every planned failover.
    group.fail_over();
    group.settle();
    Writer writer{network.from(holder_host, group.url())};
    network.delay(holder_host, group.sentinels()[0].host(), 250ms);
    writer.await_progress();

    group.fail_over();
    network.heal();

    writer.await_progress();
    EXPECT_EQ(writer.missing_on(group.master()), std::vector<std::string>{});
}

// The client last found the leader down. It has to connect again, which the other two are spared.
TEST(FailoverByARestartedSentinel, LosesNoLock) {
    Network network;
    SentinelGroup group{{.network = &network, .info_period = 1s}};
    group.fail_over();
    group.settle();
    Server& leader = group.sentinels()[0];
    const Server& successor = group.replica();
    leader.kill();
    Mutex mutex{Client{network.from(holder_host, group.url())}, job};
    // A silence this long makes a sentinel unreachable, but nobody asks this one meanwhile.
    std::this_thread::sleep_for(1s);
    leader.restart();
    group.settle();
    network.delay(holder_host, leader.host(), 150ms);

    leader.require({"SENTINEL", "FAILOVER", SentinelGroup::service});
    await("the promotion", [&] { return is_master(successor); });
    mutex.lock();

    EXPECT_TRUE(has_key(successor, job));
}

TEST(DistantReplica, WithPriorityZeroDoesNotStopLocking) {
    Network network;
    SentinelGroup group{{.network = &network}};
    const Server& distant = group.add_replica({}, {"--replica-priority", "0"});
    group.settle();
    network.delay(group.master().host(), distant.host(), 300ms);

    Mutex mutex{Client{group.url()}, job};
    for (int round = 0; round < 10; ++round) {
        ASSERT_TRUE(mutex.try_lock_for(soon));
        EXPECT_EQ(mutex.unlock_checked(), Release::released);
    }
}

TEST(SentinelMasterCrash, IsRiddenOutByLockWithDefaultOptions) {
    EXPECT_EQ(ClientOptions{}.outage_timeout, 60s);
    Network network;
    SentinelGroup group{{.network = &network, .failover_timeout = prompt_reelection}};
    Mutex mutex{Client{group.url()}, job};
    const Server& replica = group.replica();

    group.master().kill();
    mutex.lock();

    EXPECT_TRUE(has_key(replica, job));
}

TEST(SentinelMasterRestart, AHolderBelievesANoThatNoReplicaAcknowledges) {
    Network network;
    SentinelGroup group{{.network = &network}};
    Mutex holder{Client{group.url()}, job, lasting};
    holder.lock();
    const std::stop_token lost = holder.lost();

    group.replica().freeze();
    group.master().restart();

    EXPECT_TRUE(eventually([&] { return lost.stop_requested(); }, 3s));
}

}  // namespace
}  // namespace failover
