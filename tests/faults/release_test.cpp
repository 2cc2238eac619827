// A release must not throw, hang or mislead.
#include "faults/fixtures.hpp"

namespace faults {
namespace {

struct Releasing : Proxied {
    void expect_guard_exits_after(const std::function<void()>& fault) {
        Mutex mutex{client, stock, lasting};
        Stopwatch exit;
        {
            const std::unique_lock guard{mutex};
            fault();
            exit = {};
        }
        EXPECT_LT(exit.elapsed(), soon);
        EXPECT_FALSE(mutex.held());
    }
};

constexpr Options unconfirmed{.ttl = lasting.ttl, .confirm_unlock = false};

TEST_F(Releasing, AGuardExitsWhenTheServerIsDead) {
    expect_guard_exits_after([&] { server.kill(); });
}

TEST_F(Releasing, AGuardExitsWhenTheServerIsFrozenAndTheKeyGoesLater) {
    expect_guard_exits_after([&] { server.freeze(); });
    server.thaw();
    EXPECT_TRUE(empties_soon(server));
}

TEST_F(Releasing, AGuardExitsWhenTheKeyIsGoneAndReportsTheLoss) {
    expect_guard_exits_after([&] { server.require({"DEL", stock}); });
    EXPECT_EQ(events.await_first(Event::Kind::lost).name, stock);
}

TEST_F(Releasing, AnOverrunLeaseIsLostAndLeavesTheRivalAlone) {
    Mutex slow{client, stock, {.ttl = 300ms, .auto_renew = false}};
    slow.lock();
    Mutex rival{direct, stock, lasting};
    rival.lock();
    const std::string token = value_at(server);
    EXPECT_EQ(slow.unlock_checked(), Release::lost);
    EXPECT_EQ(value_at(server), token);
}

TEST_F(Releasing, ADroppedReleaseIsSentAgainAfterHealing) {
    Mutex mutex{client, stock, lasting};
    mutex.lock();
    proxy.refuse();
    proxy.drop_request(stock);
    EXPECT_EQ(mutex.unlock_checked(), Release::unknown);
    EXPECT_TRUE(has_key(server));
    proxy.heal();
    EXPECT_TRUE(empties_soon(server));
}

TEST_F(Releasing, AnUnconfirmedReleaseMendsAFlushedScriptByItself) {
    Mutex mutex{client, stock, unconfirmed};
    mutex.lock();
    server.require({"SCRIPT", "FLUSH"});
    mutex.unlock();
    EXPECT_TRUE(empties_soon(server));
}

TEST_F(Releasing, UnconfirmedReleasesAreDrainedWhenTheClientGoes) {
    {
        const Client leaving{proxy.url()};
        std::vector<Mutex<>> mutexes;
        for (int i = 0; i < 20; ++i) {
            mutexes.emplace_back(leaving, stock + std::to_string(i), unconfirmed).lock();
        }
        server.require({"SCRIPT", "FLUSH"});
        proxy.delay(50ms);
        for (Mutex<>& mutex : mutexes) mutex.unlock();
    }
    EXPECT_EQ(server.require({"DBSIZE"}).integer, 0);
}

TEST_F(Releasing, DrainingGivesUpOnAFrozenServer) {
    const Stopwatch all;
    {
        Mutex mutex{Client{server.url(), {.command_timeout = 500ms}}, stock, unconfirmed};
        mutex.lock();
        server.freeze();
        mutex.unlock();
    }
    EXPECT_LT(all.elapsed(), soon);
}

}  // namespace
}  // namespace faults
