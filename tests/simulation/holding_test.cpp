// The documented bounds on a lease, with the default options, on a clock that makes them exact.
#include "simulation/scene.hpp"
#include "simulation/world/replicated_server.hpp"

namespace simulation {
namespace {

using std::chrono::milliseconds;

Duration documented_margin(Duration ttl) { return ttl / 100 + 1ms + std::min<Duration>(ttl / 10, 50ms); }

/// Lets time pass until lost() fires.
Time await_loss(Scene& scene, const Lease& lease) {
    for (const Time limit = scene.now() + 48h; !lease.signalled() && scene.scheduler.step(limit);) continue;
    return lease.signalled().value();
}

std::vector<Lease*> hold_many(Scene& scene, Client& client, std::size_t count) {
    std::vector<Record*> waits;
    while (waits.size() < count) {
        waits.push_back(&scene.start(client, scene.lock({std::to_string(waits.size())})));
    }
    std::vector<Lease*> leases;
    leases.reserve(count);
    for (Record* const wait : waits) leases.push_back(scene.await(*wait).outcome.lease);
    return leases;
}

TEST(Leases, OneCountsFromItsRequestAndEndsEarlyByTheMargin) {
    for (const milliseconds ttl : {10ms, 300ms, milliseconds{10s}, milliseconds{1h}}) {
        Scene scene;
        Client& client = scene.client();
        Lock fixed = scene.lock({"a"}, ttl);
        fixed.options.auto_renew = false;
        scene.network.stall(scene.server(), client, std::min<Duration>(ttl / 2, 1s));
        const Time asked = scene.now();
        const Duration lasted = await_loss(scene, scene.hold(client, fixed)) - asked;
        EXPECT_TRUE(is_between(lasted + documented_margin(ttl), ttl, ttl + Scene::overhead));
    }
}

TEST(Leases, ACutOffHolderWithTheSlowestClockIsToldBeforeARivalIsGranted) {
    for (const Topology topology : topologies) {
        for (std::uint64_t seed = 1; seed <= 10; ++seed) {
            Scene scene{topology, seed};
            Client& client = scene.client({}, -greatest_drift);
            const Lease& lease = scene.hold(client, scene.lock());
            scene.pass(scene.scheduler.random.duration(0s, 8s));
            scene.isolate(client, 1h);
            const Time cut = scene.now();
            scene.hold(scene.client(), scene.lock());
            ASSERT_TRUE(lease.signalled()) << topology << ", seed " << seed;
            EXPECT_TRUE(is_between(*lease.signalled() - cut, 6400ms, 10s))
                << "two thirds of the TTL are always left";
            EXPECT_TRUE(is_between(scene.now() - *lease.signalled(), 50ms, 250ms))
                << topology << ", seed " << seed;
        }
    }
}

TEST(Leases, AConnectionThatGoesSilentIsReplacedInTime) {
    for (const milliseconds ttl : {1s, 3s, 10s}) {
        Scene scene;
        const Lease& lease = scene.hold(scene.client(), scene.lock({"a"}, ttl));
        for (int times = 0; times < 5; ++times) {
            for (Connection& each : scene.network.connections()) each.silence(End::server);
            scene.pass(2 * ttl);
        }
        EXPECT_FALSE(lease.signalled()) << in_millis(ttl);
    }
}

TEST(Leases, MaxHoldEndsOneOnTime) {
    Scene scene;
    Lock limited = scene.lock();
    limited.options.max_hold = 25s;
    const Lease& lease = scene.hold(scene.client(), limited);
    const Time granted = scene.now();
    EXPECT_EQ(await_loss(scene, lease) - granted, 25s);
}

TEST(Leases, AnExtendedOneIsCheckedEveryThirdOfItsTtl) {
    for (const bool auto_renew : {false, true}) {
        Scene scene;
        Lock lock = scene.lock({"a"}, 9s);
        lock.options.auto_renew = auto_renew;
        Lease& lease = scene.hold(scene.client(), lock);
        lease.extend(1h, [](const Outcome&) {});
        scene.pass(1min);
        Time last = scene.now();
        Duration longest_gap{};
        scene.deployment->on_command = [&](const Connection&) {
            longest_gap = std::max(longest_gap, scene.now() - std::exchange(last, scene.now()));
        };
        scene.pass(1min);
        EXPECT_TRUE(is_between(longest_gap, 3s - 20ms, 3s + Scene::round_trip)) << auto_renew;
    }
}

TEST(Leases, AHolderIsToldWithin250MsOfAnEmptyRestart) {
    for (const Duration downtime : {1ms, 70ms, 3000ms}) {
        Scene scene;
        const Lease& lease = scene.hold(scene.client(), scene.lock());
        scene.deployment->restart(scene.server(), downtime);
        const Time restarted = scene.now() + downtime;
        EXPECT_TRUE(is_between(await_loss(scene, lease) - restarted, 0ms, 250ms + 10 * Scene::round_trip));
    }
}

TEST(Leases, RetriesDoNotGrowWithTheirNumberAndEveryLossIsOnTime) {
    std::vector<long long> retries;
    for (const std::size_t count : {100U, 5000U}) {
        Scene scene;
        Client& client = scene.client();
        const Time asked = scene.now();
        const std::vector<Lease*> leases = hold_many(scene, client, count);
        scene.deployment->restart(scene.server(), 1h);
        scene.pass(1s);  // Each lease has had its own first tries.
        const long long before = client.failed_renewals();
        scene.pass(5s);
        retries.push_back(client.failed_renewals() - before);
        for (const Lease* const lease : leases) {
            const Duration lasted = await_loss(scene, *lease) - asked;
            ASSERT_TRUE(is_between(lasted + documented_margin(10s), 10s, 10s + Scene::overhead));
        }
    }
    EXPECT_GT(retries.front(), 0);
    EXPECT_LE(retries.back(), retries.front() * 3 / 2) << "with fifty times the leases";
}

TEST(Leases, ThousandsOutlastAnOutageOfAlmostTheirTtl) {
    Scene scene;
    const std::vector<Lease*> leases = hold_many(scene, scene.client(), 5000);
    scene.deployment->restart(scene.server(), 9500ms, scene.server().server()->keys());
    scene.pass(11s);
    EXPECT_EQ(
        std::count_if(leases.begin(), leases.end(), [](const Lease* lease) { return lease->signalled(); }),
        0);
}

// A server's uptime tells when it started only to the second, but never errs on the early side.
TEST(Pause, AfterARestartItLastsOneTtlAndAtMostAMinute) {
    for (const Topology topology : {Topology::one_server, Topology::quorum}) {
        for (const milliseconds ttl : {milliseconds{10s}, milliseconds{24h}}) {
            Scene scene{topology};
            Client& client = scene.client({.outage_timeout = 2min}, greatest_drift);
            for (Host& host : scene.deployment->hosts()) scene.deployment->restart(host, 1s);
            scene.pass(4s);
            const Duration restarted = client.now() - 3s;
            int commands = 0;
            scene.deployment->on_command = [&commands](const Connection&) { ++commands; };
            scene.hold(client, scene.lock({"a"}, ttl));
            EXPECT_LT(commands, 5000) << "it does not hammer " << topology;
            const Duration pause = std::min<Duration>(ttl, 1min);
            EXPECT_TRUE(is_between(client.now() - restarted, pause - 30ms, pause + 1300ms)) << topology;
        }
    }
}

TEST(Pause, AfterAPromotionItCountsFromWhenTheClientSawIt) {
    Scene scene{Topology::replicated};
    Client& client = scene.client();
    dynamic_cast<ReplicatedServer&>(*scene.deployment).switch_over(0s, ReplicatedServer::Deposed::serves_on);
    scene.pass(1min);
    const Record& wait = scene.await(scene.start(client, scene.lock()));
    EXPECT_NE(wait.outcome.lease, nullptr) << wait.outcome.text;
    EXPECT_TRUE(is_between(wait.taken(), 10s, 10s + 300ms));
}

TEST(Pause, AHandOverDoesNotCutItShort) {
    Scene scene;
    Client& client = scene.client();
    scene.deployment->restart(scene.server(), 1ms);
    const Time restarted = scene.now();
    scene.pass(100ms);
    Lease& newcomer = scene.hold(scene.client(), scene.lock());
    Record& wait = scene.start(client, scene.lock());
    scene.pass(1s);

    newcomer.drop();

    ASSERT_NE(scene.await(wait).outcome.lease, nullptr) << wait.outcome.text;
    EXPECT_TRUE(is_between(*wait.ended - restarted, 10s - 50ms, 10s + 1300ms));
}

TEST(AddressChecks, ComeOnceASecondAtFirstAndLaterOnceAMinute) {
    Scene scene{Topology::replicated};
    scene.hold(scene.client(), scene.lock({"a"}, 300ms));
    const auto checks_in = [&scene](Duration span) {
        const std::size_t before = scene.network.connections().size();
        scene.pass(span);
        return scene.network.connections().size() - before;
    };
    EXPECT_EQ(checks_in(4500ms), 4U);
    scene.pass(4min);
    EXPECT_EQ(checks_in(2min), 2U);
}

TEST(Permits, TheKeyGoesWithTheLastReleaseThoughThatLeaseHasRunOut) {
    Scene scene;
    Client& client = scene.client();
    const auto hold_for = [&](milliseconds ttl) -> Lease& {
        return scene.hold(client, {{"pool"}, {.ttl = ttl, .auto_renew = false}, Access::permit, 2});
    };
    Lease& first = hold_for(1s);
    Lease& second = hold_for(2s);
    scene.pass(1500ms);
    hold_for(1h).drop();
    scene.pass(1s);
    first.drop();
    second.drop();
    scene.pass(5 * Scene::round_trip);
    EXPECT_TRUE(scene.keys().empty());
}

}  // namespace
}  // namespace simulation
