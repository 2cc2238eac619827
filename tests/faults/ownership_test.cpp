// A lock belongs to one thread of one process, through fork() and through a loss.
#include <atomic>
#include <cstdlib>
#include <set>

#include "faults/rivals.hpp"

namespace faults {
namespace {

struct Fork : testing::Test {
    Server server;
    std::optional<Client> client{std::in_place, server.url()};
    std::optional<Mutex<>> mutex{std::in_place, *client, stock, brief};
};

TEST_F(Fork, AChildThatUnlocksAndExitsLeavesTheParentHoldingAndRenewing) {
    mutex->lock();
    const std::string token = value_at(server);
    const std::string connections = server.info("total_connections_received");
    Child child{[&] {
        const bool held = mutex->held();
        mutex->unlock();
        mutex.reset();
        client.reset();
        std::exit(held ? 2 : 0);
    }};
    EXPECT_EQ(child.wait(), 0);
    EXPECT_TRUE(stays([&] { return mutex->held() && value_at(server) == token; }, 2 * brief.ttl));
    EXPECT_EQ(mutex->unlock_checked(), Release::released);
    EXPECT_EQ(server.info("total_connections_received"), connections);
}

TEST_F(Fork, AnInheritedClientSaysWhyItDoesNotWork) {
    Child child{[&] {
        const bool explained =
            fails(Errc::refused, {"fork()"}, trying(*mutex)) &&
            fails(Errc::refused, {"fork()"}, [&] { Mutex{*client, "lock:other"}.lock(); }) &&
            fails(Errc::refused, {"fork()"}, [&] { std::ignore = Semaphore{*client, stock, 1}.acquire(); }) &&
            fails(Errc::refused, {"fork()"}, [&] { ConditionVariable{*client, stock}.notify_one(); });
        return explained ? 0 : 2;
    }};
    EXPECT_EQ(child.wait(), 0);
    EXPECT_EQ(server.calls("set"), 0);
}

TEST_F(Fork, ChildrenMakeClientsOfTheirOwnWithDifferentTokens) {
    mutex->lock();
    const auto random_part = [&](const std::string& key) {
        const std::string token = value_at(server, key);
        return token.substr(0, token.find(':', 4));  // The process id follows.
    };
    std::set<std::string> tokens{random_part(stock)};
    for (const std::string name : {"lock:a", "lock:b", "lock:c"}) {
        const Child child{[&] {
            Mutex own{Client{server.url()}, name, lasting};
            own.lock();
            linger();
        }};
        await("the child to lock", [&] { return has_key(server, name); });
        tokens.insert(random_part(name));
    }
    mutex->unlock();
    mutex->lock();
    tokens.insert(random_part(stock));
    EXPECT_EQ(tokens.size(), 5U);
}

TEST_F(Fork, AChildWaitsForItsParentsLock) {
    mutex->lock();
    Child child{[&] { return can_lock(Client{server.url()}) ? 0 : 2; }};
    await_waiters(*client, 1);
    EXPECT_EQ(mutex->unlock_checked(), Release::released);
    EXPECT_EQ(child.wait(), 0);
}

TEST_F(Fork, AChildKeepsNeitherTheLockNorTheSocketsOfADeadParent) {
    const Proxy proxy{server};
    const Shared<std::atomic<bool>> forked;
    const Shared<std::atomic<bool>> over;
    Child parent{[&] {
        Mutex own{Client{proxy.url()}, stock, brief};
        own.lock();
        const Child orphan{[&] {
            *forked = true;
            std::ignore = eventually([&] { return over->load(); });
        }};
        linger();
    }};
    await("the second fork", [&] { return forked->load(); });
    parent.kill();
    EXPECT_TRUE(eventually([&] { return proxy.open_connections() == 0; }, soon));
    EXPECT_TRUE(empties_soon(server));
    *over = true;
}

TEST_F(Fork, IsSafeWhileAnotherThreadLocks) {
    const std::jthread busy{[&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) EXPECT_TRUE(can_lock(*client));
    }};
    for (int i = 0; i < 10; ++i) {
        Child child{[&] {
            mutex.reset();
            return can_lock(Client{server.url()}, "lock:child") ? 0 : 2;
        }};
        EXPECT_EQ(child.wait(), 0);
    }
}

using Threads = Proxied;

constexpr Options overrun{.ttl = 300ms, .auto_renew = false};

TEST_F(Threads, ASharedObjectStaysWithItsOverrunHolderUntilThatUnlocks) {
    Mutex mutex{client, stock, overrun};
    mutex.lock();
    std::atomic<bool> entered = false;
    const std::jthread second{[&] {
        const std::unique_lock guard{mutex};
        entered = true;
    }};
    EXPECT_TRUE(empties_soon(server));
    EXPECT_TRUE(stays([&] { return !entered; }, 300ms));
    EXPECT_EQ(mutex.unlock_checked(), Release::lost);
    EXPECT_TRUE(eventually([&] { return entered.load(); }));
}

TEST_F(Threads, AnOverrunHolderNeverReleasesTheLockOfAnotherObject) {
    Mutex first{client, stock, overrun};
    first.lock();
    Rival second{client};
    ASSERT_TRUE(second.wins());
    EXPECT_EQ(first.unlock_checked(), Release::lost);
    EXPECT_TRUE(has_key(server));
    EXPECT_EQ(second.unlock(), Release::released);
}

}  // namespace
}  // namespace faults
