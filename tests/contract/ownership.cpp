// Who owns a lock: a Lease belongs to no thread, and lock() to exactly one.
#include <shared_mutex>

#include "common/awaiting.hpp"
#include "contract/one_server.hpp"

namespace contract {
namespace {

template <class Lock>
concept GivesLeases = requires(const Lock lock) {
    lock.acquire();
    lock.async_acquire();
};

static_assert(GivesLeases<Mutex<>> && GivesLeases<Mutex<Quorum>> && !GivesLeases<Mutex<Connection>>);
static_assert(!GivesLeases<RecursiveMutex<>> && !GivesLeases<RecursiveMutex<Quorum>>);
static_assert(std::is_same_v<Permit, Lease> && std::is_nothrow_move_assignable_v<Lease>);

void expect_nothing_held(Lease& lease) {
    EXPECT_FALSE(lease.held());
    EXPECT_TRUE(lease.lost().stop_requested());
    EXPECT_FALSE(lease.extend(5s));
    EXPECT_FALSE(result_of(lease.async_extend(5s)));
    EXPECT_EQ(code_of([&] { std::ignore = lease.fence(); }), Errc::lock_lost);
    EXPECT_EQ(code_of([&] { result_of(lease.async_fence()); }), Errc::lock_lost);
    EXPECT_EQ(code_of([&] { lease.commands_if_held({{"INCR", "sold"}}); }), Errc::lock_lost);
    EXPECT_EQ(code_of([&] { result_of(lease.async_command_if_held({"INCR", "sold"})); }), Errc::lock_lost);
    EXPECT_EQ(code_of([&] { std::ignore = lease.detach(); }), Errc::lock_lost);
    lease.release();
    EXPECT_EQ(lease.release_checked(), Release::lost);
    EXPECT_EQ(result_of(lease.async_release()), Release::lost);
}

}  // namespace

using Ownership = OneServer;

TEST_F(Ownership, ADefaultMadeMovedFromOrReleasedLeaseHoldsNothing) {
    const Mutex mutex{redis, stock, lasting};
    std::vector<Lease> leases(1);
    leases.push_back(mutex.acquire());
    EXPECT_GT(leases.back().fence(), 0U);
    leases.back().release();
    leases.push_back(mutex.acquire());
    EXPECT_EQ(result_of(leases.back().async_release()), Release::released);
    leases.push_back(mutex.acquire());
    Lease taken = std::move(leases.back());
    for (Lease& lease : leases) expect_nothing_held(lease);
    EXPECT_FALSE(has_key(server, "sold"));
    EXPECT_EQ(taken.release_checked(), Release::released);
}

TEST_F(Ownership, AssigningToALeaseReleasesWhatItHeld) {
    Lease lease = Mutex{redis, "lock:first", lasting}.acquire();
    const std::stop_token lost = lease.lost();
    lease = Mutex{redis, "lock:second", lasting}.acquire();
    EXPECT_FALSE(has_key(server, "lock:first") || lost.stop_requested());
    Lease& itself = lease;
    lease = std::move(itself);
    EXPECT_EQ(lease.release_checked(), Release::released);
}

TEST_F(Ownership, ALeaseOutlivesItsThreadItsMutexAndItsClient) {
    Lease lease =
        std::async(std::launch::async, [&] { return Mutex{connect(), stock, brief}.acquire(); }).get();
    EXPECT_FALSE(Mutex(redis, stock).try_acquire_for(brief.ttl * 3 / 2));
    EXPECT_TRUE(in_thread([&] { return lease.release_checked() == Release::released; }).get());
}

TEST_F(Ownership, SeveralThreadsMayCallOneLeaseAndOneOfThemReleasesIt) {
    Lease lease = Mutex{redis, stock, lasting}.acquire();
    std::atomic<int> arrived = 0;
    std::atomic<int> releases = 0;
    in_threads(4, [&](int) {
        const std::uint64_t fence = lease.fence();
        EXPECT_TRUE(lease.extend(1h) && lease.held() && !lease.lost().stop_requested());
        lease.command_if_held({"SADD", "fences", std::to_string(fence)});
        meet(arrived, 4);
        releases += lease.release_checked() == Release::released ? 1 : 0;
    });
    EXPECT_EQ(releases, 1);
    EXPECT_EQ(server.require({"SCARD", "fences"}).integer, 1);
}

TEST_F(Ownership, ALeaseNeverReentersAndNeverThrowsTheDeadlockError) {
    Mutex mutex{redis, stock, lasting};
    Lease first = mutex.acquire();
    EXPECT_FALSE(mutex.held() || mutex.try_lock() || mutex.try_acquire() || mutex.try_acquire_for(10ms));
    EXPECT_FALSE(RecursiveMutex(redis, stock).try_lock());
    mutex.unlock();
    EXPECT_TRUE(first.extend(5s));
    const auto releases_soon = [](Lease lease) {
        return std::jthread{[lease = std::move(lease)] { std::this_thread::sleep_for(30ms); }};
    };
    const std::jthread one = releases_soon(std::move(first));
    const std::jthread two = releases_soon(mutex.acquire());
    mutex.lock();
    EXPECT_FALSE(mutex.try_acquire_for(10ms));
}

TEST_F(Ownership, TheDeadlockErrorPointsToAcquire) {
    Mutex mutex{redis, stock, lasting};
    mutex.lock();
    try {
        mutex.lock();
        FAIL() << "it locked twice";
    } catch (const std::system_error& error) {
        EXPECT_EQ(error.code(), deadlock);
        EXPECT_TRUE(mentions(error.what(), "acquire()") && !mentions(error.what(), "RecursiveMutex"))
            << error.what();
    }
}

TEST_F(Ownership, AThreadThatGetsTheIdOfADeadHolderIsAStranger) {
    RecursiveMutex recursive{redis, "lock:recursive", lasting};
    Mutex mutex{redis, stock, lasting};
    std::thread::id holder;
    std::jthread{[&] {
        holder = std::this_thread::get_id();
        recursive.lock();
        mutex.lock();
    }}.join();
    std::jthread stranger{[&] {
        EXPECT_FALSE(recursive.try_lock() || RecursiveMutex(redis, "lock:recursive").try_lock());
        Mutex own{redis, stock, lasting};
        EXPECT_EQ(code_of([&] { own.lock(); }), std::error_code{});
    }};
    const bool was_recycled = stranger.get_id() == holder;
    std::this_thread::sleep_for(100ms);
    mutex.unlock();
    stranger.join();
    if (!was_recycled) GTEST_SKIP() << "this system gave the second thread a new id";
}

TEST_F(Ownership, UnlockingAReadersGuardOnAThirdThreadLeavesTheOtherReaderItsLease) {
    for (const bool first_is_moved : {true, false}) {
        SharedMutex book{Client{server.url(), EventLog{}.options()}, stock, brief};
        std::shared_lock<SharedMutex<>> moved;
        const auto read_elsewhere = [&] { std::jthread{[&] { moved = std::shared_lock{book}; }}.join(); };
        if (first_is_moved) read_elsewhere();
        const std::shared_lock own{book};
        const std::stop_token lost = book.lost();
        if (!first_is_moved) read_elsewhere();
        std::jthread{[&] { moved.unlock(); }}.join();
        EXPECT_TRUE(book.extend(brief.ttl));
        EXPECT_FALSE(Mutex(redis, stock).try_lock() || lost.stop_requested());
        server.require({"DEL", stock});
        EXPECT_TRUE(stops_soon(lost));
    }
}

TEST_F(Ownership, ReadersWhoseGuardsAreAllUnlockedElsewhereLeaveNothing) {
    SharedMutex book{redis, stock, lasting};
    std::vector<std::shared_lock<SharedMutex<>>> guards(3);
    in_threads(3, [&](int index) { guards[static_cast<std::size_t>(index)] = std::shared_lock{book}; });
    guards.pop_back();
    guards.pop_back();
    EXPECT_TRUE(has_key(server));
    guards.pop_back();
    EXPECT_FALSE(has_key(server));
}

TEST_F(Ownership, TryingForAPermitAndThenWaitingIsNoDeadlock) {
    const Semaphore workers{redis, stock, 1, lasting};
    int waits = 0;
    for (std::jthread worker; waits < 80;) {
        std::optional<Permit> permit = workers.try_acquire();
        waits += permit ? 0 : 1;
        worker = std::jthread{
            [permit = permit ? std::move(*permit) : workers.acquire()] { std::this_thread::sleep_for(2ms); }};
    }
    EXPECT_FALSE(has_key(server));
}

TEST_F(Ownership, HeldSpeaksOfTheObjectOnAThreadThatSharesIt) {
    Mutex mutex{redis, stock, lasting};
    const Mutex same_name{redis, stock, lasting};
    mutex.lock();
    EXPECT_TRUE(in_thread([&] { return mutex.held() && !same_name.held(); }).get());
    mutex.unlock();
    EXPECT_FALSE(in_thread([&] { return mutex.held(); }).get());
}

}  // namespace contract
