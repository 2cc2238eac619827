// The server forgets scripts, withholds rights, evicts keys or restarts.
#include "faults/rivals.hpp"

namespace faults {
namespace {

using ServerState = Proxied;

/// Uses every kind of request, and calls `before_step` ahead of each.
void use_everything(const std::string& url, const std::function<void()>& before_step) {
    const auto step = [&](auto& object) -> auto& {
        before_step();
        return object;
    };
    const Client client{url};
    SharedMutex mutex{client, stock, lasting};
    step(mutex).lock();
    EXPECT_TRUE(step(mutex).extend(200s));
    EXPECT_GT(step(mutex).fence(), 0U);
    EXPECT_EQ(step(mutex).command_if_held({"INCR", "lock:sold"})->integer, 1);
    Rival waiter{Client{step(url)}};
    await_waiters(client, 1);
    EXPECT_EQ(step(mutex).unlock_checked(), Release::released);
    EXPECT_TRUE(waiter.wins());
    EXPECT_EQ(step(waiter).unlock(), Release::released);
    step(mutex).lock_shared();
    EXPECT_EQ(step(mutex).unlock_shared_checked(), Release::released);

    const Semaphore semaphore{client, "lock:permits", 1};
    Permit permit = step(semaphore).acquire();
    EXPECT_FALSE(step(semaphore).try_acquire());
    EXPECT_EQ(step(permit).release_checked(), Release::released);

    ConditionVariable condition{client, stock};
    std::unique_lock guard{mutex};
    const std::jthread notifier{[&] {
        Mutex other{client, stock};
        const std::unique_lock other_guard{other};
        step(condition).notify_one();
    }};
    EXPECT_EQ(step(condition).wait_for(guard, soon), std::cv_status::no_timeout);
    guard.unlock();
}

TEST_F(ServerState, EverythingWorksWithScriptsFlushedBeforeEachStep) {
    use_everything(server.url(), [&] { server.require({"SCRIPT", "FLUSH"}); });
}

TEST_F(ServerState, EverythingWorksWithOneKeyPrefixAndNoChannels) {
    server.require(
        {"ACL", "SETUSER", "app", "on", ">pw", "~lock:*", "resetchannels", "+@all", "-@dangerous"});
    const std::string url = "redis://app:pw@" + server.address();
    use_everything(url, [] {});
    Mutex outside{Client{url}, "other:name"};
    EXPECT_TRUE(fails(Errc::denied, {"other:name"}, [&] { outside.lock(); }));
}

TEST_F(ServerState, RenewalSurvivesFlushedScripts) {
    Mutex mutex{client, stock, brief};
    mutex.lock();
    EXPECT_TRUE(
        stays([&] { return !server.command({"SCRIPT", "FLUSH"}).error && mutex.held(); }, 2 * brief.ttl));
    EXPECT_EQ(mutex.unlock_checked(), Release::released);
}

TEST_F(ServerState, ManyRequestsThatMissAScriptBringItsSourceOnce) {
    constexpr int count = 500;
    std::atomic<int> extensions = 0;
    const Semaphore permits{direct, stock, count, {.ttl = lasting.ttl, .fair = false}};
    std::vector<Lease> leases(count);
    for (Lease& lease : leases) lease = permits.acquire();
    server.require({"CONFIG", "RESETSTAT"});

    server.freeze();
    for (Lease& lease : leases) {
        lease.async_extend(1h).start(
            [&](const std::exception_ptr&, bool extended) { extensions += extended ? 1 : 0; });
    }
    server.thaw();

    await("every extension", [&] { return extensions == count; });
    EXPECT_GT(server.calls("evalsha"), count);
    EXPECT_EQ(server.calls("eval"), 1);
}

TEST_F(ServerState, AnEvictingPolicyIsRefusedUnlessAllowed) {
    server.require({"CONFIG", "SET", "maxmemory", "1gb"});
    for (const char* policy : {"volatile-lru", "allkeys-random"}) {
        server.require({"CONFIG", "SET", "maxmemory-policy", policy});
        EXPECT_TRUE(fails(Errc::unsafe_server, {"maxmemory-policy", policy, "allow_eviction"},
                          connecting(server.url())));
    }
    EXPECT_TRUE(can_lock(Client{server.url(), {.allow_eviction = true}}));
    EXPECT_TRUE(can_lock(Client{server.url() + "?allow_eviction=true"}));
    proxy.cut();
    EXPECT_TRUE(fails(Errc::unsafe_server, {"maxmemory-policy"}, [&] { Mutex{client, stock}.lock(); }));
}

TEST_F(ServerState, WithoutInfoTheClientGoesOnButStillRefusesAReplica) {
    server.require({"CONFIG", "SET", "maxmemory", "1gb"});
    server.require({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru"});
    server.require({"ACL", "SETUSER", "default", "-@dangerous"});
    EXPECT_TRUE(can_lock(Client{server.url()}));
    const Server master;
    server.require({"REPLICAOF", "127.0.0.1", std::to_string(master.port())});
    EXPECT_TRUE(fails(Errc::unsafe_server, {"replica"}, connecting(server.url())));
}

TEST(Restart, AHolderIsToldAtOnceOfAnEmptyOne) {
    Server server;
    Mutex holder{Client{server.url()}, stock, lasting};
    holder.lock();
    const std::stop_token lost = holder.lost();
    server.restart();
    EXPECT_TRUE(stops_soon(lost));
    EXPECT_EQ(holder.unlock_checked(), Release::lost);
    EXPECT_FALSE(has_key(server));
}

TEST(Restart, AClientThatSawItGrantsNothingForOneTtl) {
    Server server;
    const Client client{server.url()};
    const Stopwatch since_crash;
    server.restart();
    Mutex long_lease{client, "lock:long", lasting};
    EXPECT_TRUE(fails(Errc::unreachable, {"restarted"}, trying(long_lease)));
    EXPECT_TRUE(empties_soon(server));
    Mutex short_lease{client, stock, brief};
    EXPECT_TRUE(short_lease.try_lock_for(patience));
    EXPECT_GE(since_crash.elapsed(), brief.ttl);
}

TEST(Restart, ATicketThatTheServerKeptIsAdoptedOnlyAfterThePause) {
    Server server{durable()};
    const Mutex mutex{Client{server.url()}, stock, {.ttl = 2s}};
    Lease lease = mutex.acquire();
    ASSERT_TRUE(lease.extend(1min));
    const std::string ticket = lease.detach();
    const Stopwatch since_crash;
    server.restart(Data::kept);
    const std::optional<Lease> adopted = mutex.adopt(ticket);
    EXPECT_GE(since_crash.elapsed(), 2s);
    EXPECT_TRUE(adopted && adopted->held());
}

TEST(Restart, AHolderKeepsALockThatTheServerKept) {
    Server server{{"--appendonly", "yes", "--appendfsync", "always"}};
    Mutex holder{Client{server.url()}, stock, lasting};
    holder.lock();
    server.restart(Data::kept);
    EXPECT_TRUE(holder.extend(200s));
    EXPECT_EQ(holder.unlock_checked(), Release::released);
}

}  // namespace
}  // namespace faults
