// ConditionVariable.
#include <redlock/condition_variable.hpp>

#include "contract/contract.hpp"
#include "contract/site.hpp"

namespace contract {
namespace {

/// One process's view of a mutex and a condition that have the same name.
struct Waiting {
    explicit Waiting(const Site& site)
        : mutex{make_mutex(site, "lock:work", lasting)}, condition{site.client(), "lock:work"} {}

    LockPtr mutex;
    redlock::ConditionVariable condition;
};

/// Notifies at the worst moment: when the waiter has unlocked, and has yet to go to sleep.
struct NotifiesOnUnlock {
    redlock::ConditionVariable& condition;

    void lock() {}
    void unlock() { condition.notify_one(); }
};

}  // namespace

TEST_P(Contract, ANotificationBetweenUnlockingAndWaitingIsNotLost) {
    if (!via(Via::client)) GTEST_SKIP() << "a ConditionVariable needs a Client";
    Waiting notifier{there()};
    NotifiesOnUnlock lock{notifier.condition};
    for (int round = 0; round < 3; ++round) {
        EXPECT_EQ(Waiting{here()}.condition.wait_for(lock, soon), std::cv_status::no_timeout);
    }
}

TEST_P(Contract, TwoClientsTakeTurnsThroughACondition) {
    if (!via(Via::client)) GTEST_SKIP() << "a ConditionVariable needs a Client";
    std::atomic<int> turn = 0;
    in_threads(2, [&](int player) {
        Waiting side{player == 0 ? here() : there()};
        for (int round = 0; round < 10; ++round) {
            std::unique_lock guard{*side.mutex};
            while (turn % 2 != player) {
                ASSERT_EQ(side.condition.wait_for(guard, soon), std::cv_status::no_timeout);
            }
            ++turn;
            side.condition.notify_one();
        }
    });
    EXPECT_EQ(turn, 20);
}

TEST_P(Contract, NotifyOneWakesTheFirstWaiterAndNotifyAllTheRest) {
    if (!via(Via::client)) GTEST_SKIP() << "a ConditionVariable needs a Client";
    Waiting notifier{there()};
    std::atomic<int> locked = 0;
    std::vector<std::future<bool>> waiters;
    for (int index = 0; index < 3; ++index) {
        waiters.push_back(in_thread([&] {
            Waiting side{here()};
            std::unique_lock guard{*side.mutex};
            ++locked;
            return side.condition.wait_for(guard, soon) == std::cv_status::no_timeout && side.mutex->held();
        }));
        // It unlocks only once it has its place.
        EXPECT_TRUE(happens_soon([&] { return locked > index; }) && lock_and_unlock(*notifier.mutex));
    }
    notifier.condition.notify_one();
    EXPECT_TRUE(waiters[0].get());
    EXPECT_EQ(waiters[1].wait_for(100ms), std::future_status::timeout);
    EXPECT_EQ(waiters[2].wait_for(0ms), std::future_status::timeout);
    notifier.condition.notify_all();
    EXPECT_TRUE(waiters[1].get());
    EXPECT_TRUE(waiters[2].get());
}

TEST_P(Contract, AConditionTimesOutLockedAndRemembersNoNotification) {
    if (!via(Via::client)) GTEST_SKIP() << "a ConditionVariable needs a Client";
    Waiting side{here()};
    std::unique_lock guard{*side.mutex};
    side.condition.notify_one();
    side.condition.notify_all();
    const Clock::time_point start = Clock::now();
    EXPECT_EQ(side.condition.wait_for(guard, 50ms), std::cv_status::timeout);
    EXPECT_EQ(side.condition.wait_until(guard, Clock::now() + 50ms), std::cv_status::timeout);
    EXPECT_FALSE(side.condition.wait_for(guard, 50ms, [] { return false; }));
    EXPECT_GE(Clock::now() - start, 149ms);
    EXPECT_EQ(side.condition.wait_for(guard, -1s), std::cv_status::timeout);
    EXPECT_TRUE(side.condition.wait_until(guard, Clock::time_point::max(), [] { return true; }));
    EXPECT_TRUE(side.mutex->held());
}

TEST_P(Contract, AStopTokenEndsAConditionsWaitLocked) {
    if (!via(Via::client)) GTEST_SKIP() << "a ConditionVariable needs a Client";
    Waiting side{here()};
    std::unique_lock guard{*side.mutex};
    std::stop_source stop;
    std::future<bool> stopper = in_thread([&] {
        const bool was_unlocked = lock_and_unlock(*Waiting{there()}.mutex);
        return stop.request_stop() && was_unlocked;
    });
    EXPECT_FALSE(side.condition.wait(guard, stop.get_token(), [] { return false; }));
    EXPECT_TRUE(stopper.get());
    EXPECT_FALSE(side.condition.wait_for(guard, stop.get_token(), 1h, [] { return false; }));
    EXPECT_TRUE(side.mutex->held());
}

}  // namespace contract
