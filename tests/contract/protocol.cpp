// What a lock looks like on the server, to a monitor and to another library.
#include <algorithm>
#include <bit>
#include <set>

#include "common/context.hpp"
#include "contract/one_server.hpp"
#include "support/monitor.hpp"

namespace contract {

class Protocol : public OneServer {
protected:
    /// `mutex` is named "lock:job", and has the TTL of `lasting`.
    void expect_set_then_evalsha(auto& mutex) {
        support::Monitor monitor{server};
        mutex.lock();
        const std::string token = value_at(server, "lock:job");
        EXPECT_EQ(monitor.take(), (std::vector<Words>{{"SET", "lock:job", token, "NX", "PX", "120000"}}));
        mutex.unlock();
        const std::vector<Words> release = monitor.take();
        ASSERT_EQ(release.size(), 1U) << testing::PrintToString(release);
        EXPECT_EQ(release[0].at(0), "EVALSHA");
        EXPECT_EQ(release[0].at(3), "lock:job");
        EXPECT_EQ(std::count(release[0].begin(), release[0].end(), token), 1);
        EXPECT_EQ(server.require({"DBSIZE"}).integer, 0);
    }

    /// Runs `script`, in which `lock` is redis-py's Lock on "lock:job" and `r` its client.
    [[nodiscard]] support::Program python(const std::string& script) const {
        const std::string prelude =
            "import redis, sys\n"
            "r = redis.Redis(host='127.0.0.1', port=int(sys.argv[1]))\n"
            "lock = r.lock('lock:job', timeout=60, sleep=0.01)\n";
        return support::Program{{"/usr/bin/python3", "-c", prelude + script, std::to_string(server.port())}};
    }
};

TEST_F(Protocol, AFreeLockIsOneSetAndOneEvalsha) {
    redlock::Mutex mutex{redis, "lock:job", lasting};
    expect_set_then_evalsha(mutex);
    expect_set_then_evalsha(mutex);
}

TEST_F(Protocol, ABorrowedContextSendsTheSameAndStaysTheApplications) {
    const Context context = open_context(server.port());
    redlock::Mutex mutex{context.get(), "lock:job", lasting.ttl};
    const std::string connections = server.info("total_connections_received");
    {
        const std::lock_guard guard{mutex};  // The first release may load its script.
        const redlock::Reply reply{static_cast<redisReply*>(::redisCommand(context.get(), "INCRBY sold 7"))};
        EXPECT_EQ(reply->integer, 7);
    }
    EXPECT_EQ(server.info("total_connections_received"), connections);
    server.require({"DEL", "sold"});
    expect_set_then_evalsha(mutex);
}

TEST_F(Protocol, ConstructionHeldAndRecursionSendNothing) {
    redlock::RecursiveMutex mutex{redis, "lock:job", lasting};
    const std::lock_guard outer{mutex};
    support::Monitor monitor{server};
    const redlock::SharedMutex unused{redis, "lock:unused"};
    EXPECT_TRUE(std::unique_lock{mutex}.owns_lock());
    EXPECT_TRUE(mutex.held());
    EXPECT_FALSE(mutex.lost().stop_requested());
    EXPECT_EQ(monitor.take(), std::vector<Words>{});
}

TEST_F(Protocol, AWaiterDoesNotPollAndIsHandedTheKeyByTheRelease) {
    redlock::Mutex mutex{redis, "lock:job", lasting};
    redlock::Mutex rival{connect(), "lock:job", lasting};
    mutex.lock();
    std::future<bool> waiter = in_thread([&] { return rival.try_lock_for(soon); });
    EXPECT_TRUE(happens_soon([&] { return redis.inspect("lock:job").waiters == 1; }));
    const Clock::time_point start = Clock::now();
    support::Monitor monitor{server};
    std::this_thread::sleep_for(500ms);
    const auto requests = std::ssize(monitor.take());
    EXPECT_LE(requests, 2 + (Clock::now() - start) / 200ms);
    mutex.unlock();
    EXPECT_EQ(server.calls("del"), 0);
    EXPECT_EQ(server.calls("publish"), 1);
    EXPECT_TRUE(waiter.get());
}

TEST_F(Protocol, EveryLeaseHasALongNewRandomToken) {
    redlock::Mutex mutex{redis, "lock:job", lasting};
    std::set<std::string> tokens;
    std::vector<std::set<char>> seen_at;
    for (int lease = 0; lease < 600; ++lease) {
        const std::lock_guard guard{mutex};
        const std::string token = value_at(server, "lock:job");
        ASSERT_TRUE(tokens.insert(token).second) << token;
        seen_at.resize(std::max(seen_at.size(), token.size()));
        for (std::size_t at = 0; at < token.size(); ++at) seen_at[at].insert(token[at]);
    }
    std::size_t varying_bits = 0;
    for (const std::set<char>& letters : seen_at) {
        varying_bits += static_cast<std::size_t>(std::bit_width(letters.size() - 1));
    }
    EXPECT_GE(varying_bits, 128U);
}

TEST_F(Protocol, RedisPyWaitsForOurLock) {
    redlock::Mutex mutex{redis, "lock:job", lasting};
    mutex.lock();
    support::Program rival = python(
        "assert not lock.acquire(blocking=False)\n"
        "r.set('refused', 'yes')\n"
        "assert lock.acquire(blocking_timeout=20)\n");
    ASSERT_TRUE(support::eventually([&] { return value_at(server, "refused") == "yes"; })) << rival.output();
    EXPECT_EQ(mutex.unlock_checked(), redlock::Release::released);
    EXPECT_EQ(rival.wait(), 0) << rival.output();
    EXPECT_FALSE(mutex.try_lock());
}

TEST_F(Protocol, WeWaitForRedisPyAndNoticeItsReleasePromptly) {
    constexpr int rounds = 5;
    support::Program rival = python(
        "while r.blpop('orders')[1] == b'lock':\n"
        "    assert lock.acquire(blocking_timeout=20)\n"
        "    r.blpop('orders')\n"
        "    lock.release()\n");
    redlock::Mutex mutex{redis, "lock:job", lasting};
    std::vector<Clock::duration> delays;
    for (int round = 0; round < rounds; ++round) {
        server.require({"RPUSH", "orders", "lock"});
        ASSERT_TRUE(support::eventually([&] { return redis.inspect("lock:job").held; })) << rival.output();
        EXPECT_FALSE(mutex.try_lock());
        std::future<bool> waiter = in_thread([&] { return std::unique_lock{mutex, soon}.owns_lock(); });
        EXPECT_TRUE(happens_soon([&] { return redis.inspect("lock:job").waiters == 1; }));
        const Clock::time_point start = Clock::now();
        server.require({"RPUSH", "orders", "release"});
        EXPECT_TRUE(waiter.get());
        delays.push_back(Clock::now() - start);
    }
    // The best round, since a busy machine can delay any: a waiter that did not poll would be late in all.
    EXPECT_LT(*std::ranges::min_element(delays), 100ms);
    server.require({"RPUSH", "orders", "stop"});
    EXPECT_EQ(rival.wait(), 0) << rival.output();
}

}  // namespace contract
