// Processes of the last release and of this one share locks, as they do during a rolling upgrade.
#include <deque>
#include <utility>

#include "upgrade/peer.hpp"

namespace upgrade {
namespace {

using namespace std::chrono_literals;

/// `first` is of one version and `second` of the other, and each test runs both ways round.
struct Mixed : testing::TestWithParam<Version> {
    [[nodiscard]] static Version other() {
        return GetParam() == Version::current ? Version::last_release : Version::current;
    }

    [[nodiscard]] static std::string queue_of(const std::string& name) {
        return name + ":redlock-queue{" + name + "}";
    }

    /// Has `peer` begin a wait, and returns once it has its place in `queue`.
    void line_up(const Peer& peer, const std::string& verb, const std::string& name,
                 std::string queue = {}) const {
        if (queue.empty()) queue = queue_of(name);
        const long long before = server.require({"ZCARD", queue}).integer;
        peer.begin(verb, name);
        support::await("a place", [&] { return server.require({"ZCARD", queue}).integer == before + 1; });
    }

    /// Peers of alternating versions, starting with the other one.
    [[nodiscard]] std::deque<Peer> alternating(std::size_t count) const {
        std::deque<Peer> peers;
        while (peers.size() < count) peers.emplace_back(peers.size() % 2 == 0 ? other() : GetParam(), server);
        return peers;
    }

    support::Server server;
    Peer first{GetParam(), server};
    Peer second{other(), server};
};

/// A MultiMutex of this release renews, fences and releases its names in batches. A Mutex does not.
constexpr std::array lone_and_batched{"a", "a,b,c"};

TEST_P(Mixed, OneHolderAtATime) {
    for (const std::string names : lone_and_batched) {
        first.must("lock", names);
        for (const char* verb : {"try_lock", "try_lock_shared"}) EXPECT_FALSE(second.can(verb, "a")) << verb;
        EXPECT_FALSE(second.can("try_lock", "0,a"));
        first.must("unlock", names);
        EXPECT_TRUE(second.can("try_lock", names));
        second.must("unlock", names);
    }
}

TEST_P(Mixed, WaitersAreServedInArrivalOrder) {
    for (const std::string names : lone_and_batched) {
        const std::deque<Peer> waiters = alternating(4);
        first.must("lock", names);
        for (const Peer& waiter : waiters) line_up(waiter, "lock", "a");
        first.must("unlock", names);
        for (const Peer& waiter : waiters) {
            ASSERT_TRUE(waiter.succeeds());
            for (const Peer& any : waiters) EXPECT_FALSE(any.has_answered());
            waiter.must("unlock", "a");
        }
    }
}

TEST_P(Mixed, AReleaseHandsOverEachNameAndSaysSo) {
    for (const std::string names : lone_and_batched) {
        first.must("lock", names);
        line_up(second, "lock", "a");
        const std::string waiter = server.require({"ZRANGE", queue_of("a"), "0", "0"}).elements.at(0).text;
        server.require({"CONFIG", "RESETSTAT"});

        first.must("unlock", names);

        EXPECT_EQ(server.require({"GET", "a"}).text, waiter);
        EXPECT_EQ(server.calls("publish"), 1);
        EXPECT_TRUE(second.succeeds());
        second.must("unlock", "a");
    }
}

TEST_P(Mixed, ADeadWaiterIsSkipped) {
    std::deque<Peer> waiters = alternating(3);
    first.must("lock", "a");
    for (const Peer& waiter : waiters) line_up(waiter, "lock", "a");
    waiters[0].kill();
    waiters[1].kill();
    support::await("their channels to go",
                   [&] { return server.require({"PUBSUB", "CHANNELS"}).elements.size() == 1; });

    first.must("unlock", "a");

    EXPECT_TRUE(waiters[2].succeeds());
}

TEST_P(Mixed, AHolderWithoutAQueueIsWaitedFor) {
    const Peer unfair{GetParam(), server, {.fair = false}};
    unfair.must("lock", "a");
    line_up(second, "lock", "a");
    unfair.must("unlock", "a");
    EXPECT_TRUE(second.succeeds());

    unfair.begin("lock", "a");
    EXPECT_FALSE(unfair.has_answered(100ms));
    second.must("unlock", "a");
    EXPECT_TRUE(unfair.succeeds());
}

TEST_P(Mixed, ReadersShareAndWritersWaitTheirTurn) {
    const std::deque<Peer> peers = alternating(3);
    const Peer& writer = peers[0];
    first.must("lock_shared", "a");
    EXPECT_TRUE(second.can("try_lock_shared", "a"));
    line_up(writer, "lock", "a");
    line_up(peers[1], "lock_shared", "a");
    line_up(peers[2], "lock_shared", "a");

    second.must("unlock_shared", "a");
    EXPECT_EQ(server.require({"TYPE", "a"}).text, "zset");
    first.must("unlock_shared", "a");
    EXPECT_TRUE(writer.succeeds());
    EXPECT_FALSE(peers[1].has_answered() || peers[2].has_answered());

    writer.must("unlock", "a");
    EXPECT_TRUE(peers[1].succeeds());
    EXPECT_TRUE(peers[2].succeeds());
}

TEST_P(Mixed, TwoPermitsAreCountedTogether) {
    const std::deque<Peer> waiters = alternating(2);
    first.must("acquire_permit", "a");
    second.must("acquire_permit", "a");
    for (const Peer& waiter : waiters) EXPECT_FALSE(waiter.can("try_permit", "a"));
    for (const Peer& waiter : waiters) line_up(waiter, "acquire_permit", "a");

    first.must("release_permit", "a");
    EXPECT_TRUE(waiters[0].succeeds());
    EXPECT_FALSE(waiters[1].has_answered());
    second.must("release_permit", "a");
    EXPECT_TRUE(waiters[1].succeeds());
}

TEST_P(Mixed, NotificationsWakeTheFirstWaiterOrAll) {
    const std::deque<Peer> waiters = alternating(3);
    for (const Peer& waiter : waiters) line_up(waiter, "wait", "a", "a:redlock-condition{a}:redlock-queue");

    first.must("notify_one", "a");
    EXPECT_TRUE(waiters[0].succeeds());
    EXPECT_FALSE(waiters[1].has_answered() || waiters[2].has_answered());

    first.must("notify_all", "a");
    EXPECT_TRUE(waiters[1].succeeds());
    EXPECT_TRUE(waiters[2].succeeds());
}

TEST_P(Mixed, FencesRiseFromOneCounter) {
    // The counter is ahead of the clock, which would make fences rise by itself.
    unsigned long long last = 4'000'000'000'000'000;
    server.require({"SET", "b:redlock-fence{b}", std::to_string(last)});
    for (const char* names : {"b", "a,b,c", "c", "a,c", "a"}) {
        for (const Peer* const peer : {&first, &second}) {
            peer->must("lock", names);
            const unsigned long long fence = peer->fence(names);
            EXPECT_GT(fence, std::exchange(last, fence)) << names;
            peer->must("unlock", names);
        }
    }
}

TEST_P(Mixed, RenewedLeasesOutlastTheirTtl) {
    constexpr std::chrono::milliseconds ttl = 1500ms;
    const Peer holder{GetParam(), server, {.ttl = ttl}};
    holder.must("lock", "a,b,c");
    holder.must("lock_shared", "readers");
    holder.must("acquire_permit", "permits");
    first.must("acquire_permit", "permits");
    line_up(second, "lock", "b");

    EXPECT_FALSE(second.has_answered(ttl + ttl / 2));

    const Peer rival{other(), server};
    EXPECT_FALSE(rival.can("try_lock", "readers"));
    EXPECT_FALSE(rival.can("try_permit", "permits"));
    holder.must("unlock", "a,b,c");
    EXPECT_TRUE(second.succeeds());
}

TEST_P(Mixed, ManyThreadsLoseNoUpdate) {
    first.begin("race", "a,b,c");
    second.begin("race", "a,b,c");
    ASSERT_TRUE(first.succeeds());
    ASSERT_TRUE(second.succeeds());

    for (const char* key : {"count:a", "count:b", "count:c"}) {
        EXPECT_EQ(server.require({"GET", key}).text, "200");
    }
}

INSTANTIATE_TEST_SUITE_P(, Mixed, testing::Values(Version::last_release, Version::current),
                         [](const auto& test) {
                             return test.param == Version::current ? "new_then_old" : "old_then_new";
                         });

}  // namespace
}  // namespace upgrade
