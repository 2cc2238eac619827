// With `replicas` set, nothing counts until that many have it.
#include "faults/rivals.hpp"
#include "support/servers.hpp"

namespace faults {
namespace {

struct Replicas : testing::Test {
    Server master;
    Server replica{{"--replicaof", "127.0.0.1", std::to_string(master.port())}};
    Client client{master.url(), {.replicas = 1}};

    Replicas() { await_replicas(master, 1); }
};

TEST_F(Replicas, AGrantedLockSurvivesPromotion) {
    Mutex mutex{client, stock, lasting};
    mutex.lock();
    master.kill();
    replica.require({"REPLICAOF", "NO", "ONE"});
    EXPECT_TRUE(is_taken(replica.url()));
}

TEST_F(Replicas, AShortfallIsAnErrorAndTheLeaseIsGivenBack) {
    Mutex mutex{client, stock, lasting};
    replica.freeze();
    EXPECT_TRUE(fails(Errc::unreachable, {"0 of 1 replicas"}, trying(mutex, 1s)));
    EXPECT_TRUE(empties_soon(master));
    EXPECT_TRUE(can_lock(Client{master.url()}));
    replica.thaw();
    EXPECT_TRUE(mutex.try_lock_for(soon));
}

TEST_F(Replicas, AnUnacknowledgedRenewalOrFenceDoesNotCount) {
    Mutex mutex{client, stock, brief};
    mutex.lock();
    const std::stop_token lost = mutex.lost();
    replica.freeze();
    EXPECT_TRUE(error_of([&] { std::ignore = mutex.fence(); }));
    EXPECT_TRUE(stops_soon(lost));
}

TEST_F(Replicas, AnUnacknowledgedHandOverDoesNotCount) {
    Mutex holder{Client{master.url()}, stock, lasting};
    holder.lock();
    const Rival waiter{client};
    await_waiters(client, 1);
    replica.freeze();
    holder.unlock();
    EXPECT_FALSE(waiter.wins(1s));
    replica.thaw();
    EXPECT_TRUE(waiter.wins());
}

}  // namespace
}  // namespace faults
