// What is particular to RecursiveMutex.
#include "contract/contract.hpp"

namespace contract {

TEST_P(Contract, RecursionIsOneAcquisitionThatEndsWithTheLastUnlock) {
    const LockPtr lock = make_recursive(here(), "lock:nested", lasting);
    const LockPtr rival = make_mutex(there(), "lock:nested", lasting);
    lock->lock();
    const std::uint64_t fence = lock->fence();
    lock->lock();
    ASSERT_TRUE(lock->try_lock());
    ASSERT_TRUE(lock->try_lock_for(0ms));
    for (int depth = 4; depth > 0; --depth) {
        EXPECT_EQ(lock->fence(), fence);
        EXPECT_FALSE(rival->try_lock());
        EXPECT_FALSE(in_thread([&] { return lock->try_lock(); }).get());
        EXPECT_EQ(lock->unlock_checked(), redlock::Release::released);
    }
    EXPECT_FALSE(lock->held());
    EXPECT_TRUE(lock_and_unlock(*rival));
}

TEST_P(Contract, RecursionWorksThroughAnotherObjectOfTheSameClient) {
    if (via(Via::borrowed_context)) GTEST_SKIP() << "locks on borrowed contexts know nothing of each other";
    const LockPtr outer = make_recursive(here(), "lock:nested", lasting);
    const LockPtr inner = make_recursive(here(), "lock:nested", lasting);
    outer->lock();
    ASSERT_TRUE(inner->try_lock());
    EXPECT_EQ(inner->fence(), outer->fence());
    EXPECT_TRUE(inner->lost() == outer->lost());
    outer->unlock();
    EXPECT_FALSE(make_recursive(there(), "lock:nested", lasting)->try_lock());
    EXPECT_EQ(inner->unlock_checked(), redlock::Release::released);
}

TEST_P(Contract, ALossEndsEveryDepth) {
    const LockPtr lock = make_recursive(here(), "lock:nested", lasting);
    lock->lock();
    lock->lock();
    deployment().ask({"DEL", "lock:nested"});
    EXPECT_FALSE(lock->extend(5s));
    EXPECT_EQ(lock->unlock_checked(), redlock::Release::lost);
    EXPECT_FALSE(lock->held());
    EXPECT_EQ(lock->unlock_checked(), redlock::Release::lost);
    EXPECT_TRUE(lock_and_unlock(*lock));
}

}  // namespace contract
