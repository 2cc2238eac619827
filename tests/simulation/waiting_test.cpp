// The documented bounds on a wait, with the default options, on a clock that makes them exact.
#include "simulation/scene.hpp"

namespace simulation {
namespace {

/// Runs `test` with a waiter's client that is cut off at each moment of the wait's first round trips, and
/// once when it has long been queued. The waiter wants one name or three, and may stand behind a neighbour.
template <class Test>
void with_every_cut(const Test& test) {
    for (const Topology topology : topologies) {
        for (int moment = 0; moment <= 30; ++moment) {
            for (const int shape : {0, 1, 2}) {
                SCOPED_TRACE(name_of(topology) + ", moment " + std::to_string(moment) + ", shape " +
                             std::to_string(shape));
                Scene scene{topology};
                scene.hold(scene.client(), scene.lock({"b"}));
                Client& client = scene.client();
                if (shape == 2) scene.start(client, scene.lock({"b"}));
                const Duration delay = moment == 30 ? 900ms : moment * Scene::latency;
                scene.scheduler.at(scene.now() + delay, [&] { scene.isolate(client, 1h); });
                test(scene, client, shape == 1 ? scene.lock({"a", "b", "c"}) : scene.lock({"b"}));
            }
        }
    }
}

TEST(Waits, ACancelledOneEndsWithin50MsThoughTheServerIsSilent) {
    with_every_cut([](Scene& scene, Client& client, const Lock& lock) {
        Record& wait = scene.start(client, lock);
        scene.pass(1800ms);
        wait.operation->cancel();
        EXPECT_TRUE(scene.await(wait).refused());
        EXPECT_TRUE(is_between(wait.taken(), 1800ms, 1850ms));
    });
}

TEST(Waits, OneThatIsCancelledWhileItLeavesTheQueueEndsWithin50Ms) {
    Scene scene;
    scene.hold(scene.client(), scene.lock());
    Client& client = scene.client();
    Record& wait = scene.start(client, scene.lock(), {100ms});
    scene.pass(90ms);
    scene.isolate(client, 1h);
    scene.pass(20ms);
    wait.operation->cancel();
    EXPECT_TRUE(scene.await(wait).refused());
    EXPECT_TRUE(is_between(wait.taken(), 110ms, 160ms));
}

TEST(Waits, ATimedOneEndsWithin250MsOfItsDeadlineThoughTheServerIsSilent) {
    with_every_cut([](Scene& scene, Client& client, const Lock& lock) {
        const Record& wait = scene.await(scene.start(client, lock, {1s}));
        EXPECT_TRUE(wait.refused() || wait.met_outage());
        EXPECT_TRUE(is_between(wait.taken(), 1s, 1250ms + Scene::overhead));
    });
}

TEST(Waits, HundredsOfTimedOnesOnOneClientAreRefusedOnTime) {
    for (const Topology topology : topologies) {
        Scene scene{topology};
        scene.hold(scene.client(), scene.lock());
        Client& client = scene.client();
        std::vector<Record*> waits(600);
        for (Record*& wait : waits) wait = &scene.start(client, scene.lock(), {100ms});
        for (Record* const wait : waits) {
            ASSERT_TRUE(scene.await(*wait).refused()) << topology << ": " << wait->outcome.text;
            ASSERT_TRUE(is_between(wait->taken(), 100ms, 100ms + 3 * Scene::round_trip)) << topology;
        }
    }
}

TEST(Waits, AShortOneHasTimeToConnectToADistantServer) {
    Scene scene;
    Client& client = scene.add_client({}, {1h});
    scene.lengthen_round_trips(client, 60ms);
    const Record& wait = scene.await(scene.start(client, scene.lock(), {1ms}));
    EXPECT_NE(wait.outcome.lease, nullptr) << wait.outcome.text;
}

TEST(Waits, OneForManyNamesIsRefusedIfItHasMetARivalThoughItsLastTryIsUnanswered) {
    Scene scene;
    scene.hold(scene.client(), scene.lock({"b"}));
    Client& client = scene.client();
    scene.lengthen_round_trips(client, 70ms);
    const Record& wait = scene.await(scene.start(client, scene.lock({"a", "b", "c"}), {1ms}));
    EXPECT_TRUE(wait.refused()) << wait.outcome.text;
}

TEST(Waits, AnOutageIsNeverReportedAsABusyLock) {
    for (const Topology topology : topologies) {
        Scene scene{topology};
        Client& client = scene.client();
        scene.isolate(client, 1h);
        const Record& first = scene.start(client, scene.lock(), {5s});
        const Record& behind = scene.start(client, scene.lock(), {100ms});
        const Record& one_try = scene.start(client, scene.lock({"b"}), {.one_try = true});
        scene.pass(6s);
        EXPECT_TRUE(first.met_outage() && behind.met_outage() && one_try.met_outage()) << topology;
    }
}

TEST(Waits, EveryCallerRidesOutAnOutageForOutageTimeoutAndNoLonger) {
    for (const Crash kind : {Crash::of_process, Crash::of_machine}) {
        Scene scene;
        Client& client = scene.client();
        scene.deployment->restart(scene.server(), 1h, {}, kind);
        std::vector<Record*> waits(5);
        for (Record*& wait : waits) wait = &scene.start(client, scene.lock());
        for (Record* const wait : waits) {
            EXPECT_TRUE(scene.await(*wait).met_outage());
            EXPECT_TRUE(is_between(wait->taken(), 60s, 60s + 250ms + Scene::overhead));
        }
        EXPECT_LE(scene.network.connections().size(), 60U * 8) << "at most about eight tries a second";
    }
}

TEST(Waits, AnOutageJustShortOfOutageTimeoutIsRiddenOut) {
    for (const Topology topology : topologies) {
        Scene scene{topology};
        Client& client = scene.client();
        scene.isolate(client, 59s);
        // A request that was only delayed could take the lock for a TTL after its release.
        for (Connection& each : scene.network.connections()) each.silence(End::server);
        const Record& wait = scene.await(scene.start(client, scene.lock()));
        EXPECT_NE(wait.outcome.lease, nullptr) << topology << ": " << wait.outcome.text;
        EXPECT_TRUE(is_between(wait.taken(), 59s, 59s + 300ms)) << topology;
    }
}

TEST(Waits, ASilentReplicaDelaysOneBy150MsOnce) {
    Scene scene{Topology::replicated};
    Client& client = scene.client();
    scene.hold(client, scene.lock({"a"}));
    scene.network.partition(scene.server(), scene.deployment->hosts().back(), 1h);

    const Record& first = scene.await(scene.start(client, scene.lock({"b"})));
    const Record& second = scene.await(scene.start(client, scene.lock({"c"})));

    ASSERT_TRUE(first.outcome.lease != nullptr && second.outcome.lease != nullptr);
    EXPECT_TRUE(is_between(first.taken(), 150ms, 150ms + 6 * Scene::round_trip));
    EXPECT_TRUE(is_between(second.taken(), 0ms, Scene::round_trip + Scene::overhead));
}

/// Queues each of `count` new clients in turn.
std::vector<Record*> queue_up(Scene& scene, std::size_t count) {
    std::vector<Record*> waits(count);
    for (Record*& wait : waits) {
        wait = &scene.start(scene.client(), scene.lock());
        scene.pass(10 * Scene::round_trip);
    }
    return waits;
}

TEST(Queues, ClientsAreServedInArrivalOrderWithinARoundTrip) {
    Scene scene;
    Lease* holder = &scene.hold(scene.client(), scene.lock());
    const std::vector<Record*> waits = queue_up(scene, 10);
    scene.pass(35s);
    for (Record* const wait : waits) {
        holder->drop();
        scene.pass(Scene::round_trip + Scene::overhead);
        ASSERT_NE(wait->outcome.lease, nullptr);
        holder = wait->outcome.lease;
    }
}

TEST(Queues, OneClientsCallersPassALockAmongThemselvesFor2Ms) {
    Scene scene;
    Client& crowded = scene.client();
    Client& other = scene.client();
    Lease& holder = scene.hold(scene.client(), scene.lock());
    std::vector<Record*> crowd(100);
    for (Record*& wait : crowd) wait = &scene.start(crowded, scene.lock());
    scene.pass(10 * Scene::round_trip);
    const Record& outsider = scene.start(other, scene.lock());
    scene.pass(10 * Scene::round_trip);

    constexpr Duration hold = 100us;
    holder.drop();
    const Time first_grant = scene.await(*crowd.front()).ended.value();
    Time last_grant = first_grant;
    for (const Record* const wait : crowd) {
        if (!wait->ended) break;
        last_grant = *wait->ended;
        scene.pass(hold);
        wait->outcome.lease->drop();
        scene.pass(Scene::overhead);
    }
    EXPECT_TRUE(
        is_between(last_grant - first_grant, 2ms - hold - 2 * Scene::overhead, 2ms + Scene::overhead));
    scene.pass(Scene::round_trip);
    EXPECT_NE(outsider.outcome.lease, nullptr);
}

TEST(Queues, WaitersThatDieOrGiveUpDelayNobody) {
    Scene scene;
    Lease& holder = scene.hold(scene.client(), scene.lock());
    const std::vector<Record*> waits = queue_up(scene, 11);
    for (std::size_t index = 0; index < 10; ++index) {
        index % 2 == 0 ? scene.clients[1 + index]->kill(Crash::of_process)
                       : waits[index]->operation->cancel();
    }
    scene.pass(2 * Scene::round_trip);
    holder.drop();
    scene.pass(Scene::round_trip + Scene::overhead);
    EXPECT_NE(waits.back()->outcome.lease, nullptr);
}

TEST(Queues, FrozenWaitersCostOneTtlInAll) {
    Scene scene;
    Lease& holder = scene.hold(scene.client(), scene.lock());
    const std::vector<Record*> waits = queue_up(scene, 11);
    for (std::size_t index = 0; index < 10; ++index) scene.clients[1 + index]->pause_for(1h);
    const Time frozen = scene.now();
    holder.drop();
    EXPECT_NE(scene.await(*waits.back()).outcome.lease, nullptr);
    EXPECT_TRUE(is_between(scene.now() - frozen, 9s, 10s + 1s)) << "a waiter looks at least once a second";
}

}  // namespace
}  // namespace simulation
