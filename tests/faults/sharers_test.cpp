// Readers, permits and a condition's waiters that die must not hold up the living.
#include <atomic>

#include "faults/rivals.hpp"

namespace faults {
namespace {

struct Sharers : Proxied {
    void await_holders(std::size_t count) const {
        await("the holders", [&] { return direct.inspect(stock).holders == count; });
    }
};

TEST_F(Sharers, ADeadReadersLeaseEndsWhileAnotherRenews) {
    Child dead{[&] {
        SharedMutex mutex{Client{server.url()}, stock, brief};
        mutex.lock_shared();
        linger();
    }};
    SharedMutex reader{client, stock, brief};
    reader.lock_shared();
    await_holders(2);
    dead.kill();
    const Rival writer{direct};
    await_holders(1);
    EXPECT_FALSE(writer.wins(brief.ttl));
    EXPECT_EQ(reader.unlock_shared_checked(), Release::released);
    EXPECT_TRUE(writer.wins());
}

TEST_F(Sharers, OverlappingReadersDoNotStarveAWriterBehindADeadOne) {
    Child dead{[&] {
        SharedMutex mutex{Client{server.url()}, stock, brief};
        mutex.lock_shared();
        linger();
    }};
    await_holders(1);
    const auto read = [&](const std::stop_token& stop) {
        SharedMutex mutex{Client{server.url()}, stock};
        while (!stop.stop_requested() && mutex.try_lock_shared_until(stop)) {
            std::this_thread::sleep_for(50ms);
            mutex.unlock_shared();
        }
    };
    const std::jthread first{read};
    const std::jthread second{read};
    await_holders(3);
    dead.kill();
    EXPECT_TRUE(Rival{client}.wins());
}

TEST_F(Sharers, ADeadHoldersPermitComesBackWhileAnotherRenews) {
    Child dead{[&] {
        const Permit permit = Semaphore{Client{server.url()}, stock, 2, brief}.acquire();
        linger();
    }};
    const Semaphore semaphore{client, stock, 2, brief};
    Permit living = semaphore.acquire();
    await_holders(2);
    EXPECT_FALSE(semaphore.try_acquire());
    dead.kill();
    const std::optional<Permit> inherited = semaphore.try_acquire_for(soon);
    EXPECT_TRUE(inherited);
    EXPECT_FALSE(semaphore.try_acquire());
    EXPECT_EQ(living.release_checked(), Release::released);
}

TEST_F(Sharers, ACutOffPermitIsToldBeforeItIsGivenToAnother) {
    const Permit permit = Semaphore{client, stock, 1, {.ttl = 3s}}.acquire();
    const std::stop_token lost = permit.lost();
    proxy.swallow();
    EXPECT_TRUE(Semaphore(direct, stock, 1).try_acquire_for(patience));
    EXPECT_TRUE(lost.stop_requested());
    EXPECT_FALSE(permit.held());
    proxy.heal();
}

TEST_F(Sharers, ADeadWaiterDoesNotUseUpNotifyOne) {
    const Shared<std::atomic<int>> waiting;
    // Its unlock() comes after the waiter has taken its place.
    struct Herald {
        std::atomic<int>& count;
        void lock() {}
        void unlock() { ++count; }
    } herald{*waiting};
    const auto wait = [&] {
        ConditionVariable condition{Client{server.url()}, stock};
        return condition.wait_for(herald, soon) == std::cv_status::no_timeout ? 0 : 2;
    };
    const auto await_subscribers = [&](std::size_t count) {
        await("the subscribers",
              [&] { return server.require({"PUBSUB", "CHANNELS"}).elements.size() == count; });
    };
    Child dead{wait};
    await("the first waiter", [&] { return *waiting == 1; });
    Child living{wait};
    await("the second waiter", [&] { return *waiting == 2; });
    await_subscribers(2);
    dead.kill();
    await_subscribers(1);
    ConditionVariable{client, stock}.notify_one();
    EXPECT_EQ(living.wait(), 0);
}

}  // namespace
}  // namespace faults
