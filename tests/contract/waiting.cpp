// Timed and cancelled waits, and the order in which waiters are served.
#include <unistd.h>

#include <fstream>
#include <redlock/mutex.hpp>

#include "contract/contract.hpp"

namespace contract {
namespace {

/// A queue inside a client cannot be seen, but a thread that stays asleep has joined it. It could instead be
/// asleep on the client's mutex, so each look first takes that mutex, through `same_client`.
bool stays_asleep(const std::atomic<pid_t>& thread, const redlock::Lease& same_client) {
    Stopwatch asleep;
    int looks = 0;
    return eventually([&] {
        EXPECT_TRUE(same_client.held());
        std::string status;
        std::getline(std::ifstream{"/proc/self/task/" + std::to_string(thread) + "/stat"}, status);
        if (status.contains(") S ")) return ++looks >= 10 && asleep.elapsed() > 100ms;
        asleep = {};
        looks = 0;
        return false;
    });
}

}  // namespace

TEST_P(Contract, ATimedWaitEndsAtItsDeadline) {
    const std::vector<bool (*)(AnyLock&)> waits{
        [](AnyLock& lock) { return lock.try_lock_for(100ms); },
        [](AnyLock& lock) { return lock.try_lock_until(Clock::now() + 100ms); },
        [](AnyLock& lock) { return lock.try_lock_until(std::chrono::system_clock::now() + 100ms); },
    };
    for_each_primitive([&](const Subject& subject) {
        const LockPtr rival = subject.rival();
        rival->lock();
        for (const auto wait : waits) {
            const Clock::time_point start = Clock::now();
            EXPECT_FALSE(wait(*subject.holder()));
            EXPECT_GE(Clock::now() - start, 99ms);
            EXPECT_LT(Clock::now() - start, 3s);
        }
        EXPECT_TRUE(subject.has_waiters(0));
    });
}

TEST_P(Contract, AWaitThatIsAlreadyOverIsOneTry) {
    const std::vector<bool (*)(AnyLock&)> waits{
        [](AnyLock& lock) { return lock.try_lock_for(0ms); },
        [](AnyLock& lock) { return lock.try_lock_for(-1s); },
        [](AnyLock& lock) { return lock.try_lock_for(Millis::min()); },
        [](AnyLock& lock) { return lock.try_lock_until(Clock::time_point::min()); },
    };
    for_each_primitive([&](const Subject& subject) {
        ASSERT_TRUE(subject.lets_a_rival_in());
        for (const auto wait : waits) {
            const LockPtr lock = subject.holder();
            ASSERT_TRUE(happens_soon([&] { return subject.deployment.time_left(subject.name) < 0ms; }));
            ASSERT_TRUE(wait(*lock));
            EXPECT_FALSE(wait(*subject.rival()));
        }
    });
}

TEST_P(Contract, TheLongestWaitsJustWait) {
    const std::vector<bool (*)(AnyLock&)> waits{
        [](AnyLock& lock) { return lock.try_lock_for(Millis::max()); },
        [](AnyLock& lock) { return lock.try_lock_until(Clock::time_point::max()); },
        [](AnyLock& lock) { return lock.try_lock_until(std::chrono::system_clock::time_point::max()); },
    };
    for_each_primitive([&](const Subject& subject) {
        for (const auto wait : waits) {
            const LockPtr rival = subject.rival();
            rival->lock();
            std::future<bool> waiter = in_thread([&] { return wait(*subject.holder()); });
            EXPECT_TRUE(subject.has_waiters(1));
            EXPECT_EQ(waiter.wait_for(20ms), std::future_status::timeout);
            rival->unlock();
            EXPECT_EQ(waiter.wait_for(soon), std::future_status::ready);
            EXPECT_TRUE(waiter.get());
        }
    });
}

TEST_P(Contract, ACancelledWaiterLeavesAndDelaysNobody) {
    for_each_primitive([](const Subject& subject) {
        const LockPtr lock = subject.locked();
        std::stop_source stop;
        std::future<bool> endless =
            in_thread([&] { return subject.rival()->try_lock_until(stop.get_token()); });
        EXPECT_TRUE(subject.has_waiters(1));
        std::future<bool> timed =
            in_thread([&] { return subject.rival()->try_lock_for(1h, stop.get_token()); });
        EXPECT_EQ(timed.wait_for(20ms), std::future_status::timeout);
        const Clock::time_point start = Clock::now();
        stop.request_stop();
        EXPECT_FALSE(endless.get());
        EXPECT_FALSE(timed.get());
        EXPECT_LT(Clock::now() - start, 3s);
        EXPECT_TRUE(subject.has_waiters(0));
        lock->unlock();
        EXPECT_FALSE(subject.rival()->try_lock_until(stop.get_token()));
        EXPECT_TRUE(subject.lets_a_rival_in());
    });
}

TEST_P(Contract, AWaiterNoticesADeletedKey) {
    for_each_primitive([](const Subject& subject) {
        const LockPtr lock = make_mutex(subject.here, subject.name, lasting);
        lock->lock();
        std::future<bool> waiter = in_thread([&] { return lock_and_unlock(*subject.rival()); });
        EXPECT_TRUE(subject.has_waiters(1));
        subject.deployment.ask({"DEL", subject.name});
        EXPECT_TRUE(waiter.get());
    });
}

TEST_P(Contract, ClientsAreServedInArrivalOrder) {
    if (via(Via::quorum)) GTEST_SKIP() << "a Quorum has no arrival order";
    const std::vector sites{deployment().connect(), deployment().connect(), deployment().connect(),
                            deployment().connect()};
    for_each_primitive([&](const Subject& subject) {
        if (!subject.queues()) return;
        const LockPtr lock = subject.locked();
        Sequence served;
        std::vector<std::future<bool>> waiters;
        for (const std::shared_ptr<Site>& site : sites) {
            const int index = static_cast<int>(waiters.size());
            waiters.push_back(in_thread([&, index] {
                return lock_and_unlock(*subject.make(subject.primitive.rival, *site),
                                       [&] { served.add(index); });
            }));
            EXPECT_TRUE(subject.has_waiters(index + 1));
        }
        lock->unlock();
        EXPECT_TRUE(lock_and_unlock(*lock, [&] { served.add(4); }));
        waiters.clear();
        EXPECT_EQ(served.seen(), "01234");
    });
}

TEST_P(Contract, ThreadsOfOneClientAreServedInArrivalOrder) {
    if (!via(Via::client)) GTEST_SKIP() << "only a Client orders its threads";
    const redlock::Lease other = redlock::Mutex{there().client(), "lock:other", lasting}.acquire();
    for_each_primitive([&](const Subject& subject) {
        if (!subject.queues()) return;
        const LockPtr lock = subject.locked();
        Sequence served;
        std::atomic<pid_t> newest;
        std::vector<std::future<bool>> waiters;
        for (int index = 0; index < 4; ++index) {
            newest = 0;
            waiters.push_back(in_thread([&, index] {
                newest = ::gettid();
                return lock_and_unlock(*subject.rival(), [&] { served.add(index); });
            }));
            const bool on_server = index == 0 || subject.primitive.is_permit;
            EXPECT_TRUE(on_server ? subject.has_waiters(index + 1) : stays_asleep(newest, other));
        }
        lock->unlock();
        waiters.clear();
        EXPECT_EQ(served.seen(), "0123");
    });
}

}  // namespace contract
