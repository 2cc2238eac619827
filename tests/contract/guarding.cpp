// fence() and command_if_held(), which stop a holder's late write.
#include <limits>

#include "contract/contract.hpp"

namespace contract {

using redlock::Errc;

namespace {

/// A key in the Cluster slot of the subject's lock.
std::string data_key(const Subject& subject) { return "lock:data:{" + subject.name + "}"; }

std::string text_of(const redisReply& reply) { return {reply.str, reply.len}; }

}  // namespace

TEST_P(Contract, AFenceIsSteadyInOneHoldAndRisesWithTheNext) {
    for_each_primitive([](const Subject& subject) {
        std::uint64_t last = 0;
        for (int hold = 0; hold < 6; ++hold) {
            const LockPtr lock = hold % 3 == 0 ? subject.rival() : subject.holder();
            const std::lock_guard guard{*lock};
            const std::uint64_t fence = lock->fence();
            EXPECT_GT(fence, last);
            EXPECT_TRUE(lock->extend(lasting.ttl));
            EXPECT_EQ(lock->fence(), fence);
            last = fence;
        }
    });
}

TEST_P(Contract, FencesRiseAfterTheirCounterIsGone) {
    const auto next_fence = [&] {
        const LockPtr lock = make_mutex(here(), "lock:fenced", lasting);
        const std::lock_guard guard{*lock};
        return lock->fence();
    };
    const std::uint64_t before = next_fence();
    deployment().ask({"FLUSHALL"});
    EXPECT_GT(next_fence(), before);
}

TEST_P(Contract, TheServerGivesNoFenceToAHolderWhoseKeyIsGone) {
    for_each_primitive([](const Subject& subject) {
        const LockPtr lock = subject.locked();
        subject.deployment.ask({"DEL", subject.name});
        EXPECT_EQ(code_of([&] { lock->fence(); }), Errc::lock_lost);
        EXPECT_FALSE(lock->held());
    });
}

TEST_P(Contract, AGuardedCommandReturnsEachTypeOfReply) {
    if (via(Via::quorum)) GTEST_SKIP() << "a Quorum has no command_if_held";
    for_each_primitive([](const Subject& subject) {
        if (!subject.guards_commands()) return;
        const LockPtr lock = subject.locked();
        const std::string key = data_key(subject);
        const std::string bytes{"a\0\r\n%s", 6};
        EXPECT_EQ(lock->command_if_held({"GET", key})->type, REDIS_REPLY_NIL);
        const auto status = lock->command_if_held({"SET", key, bytes});
        ASSERT_EQ(status->type, REDIS_REPLY_STATUS);
        EXPECT_EQ(text_of(*status), "OK");
        EXPECT_EQ(text_of(*lock->command_if_held({"GET", key})), bytes);
        EXPECT_EQ(lock->command_if_held({"DEL", key})->integer, 1);
        const auto zero = lock->command_if_held({"EXISTS", key});
        EXPECT_TRUE(zero->type == REDIS_REPLY_INTEGER && zero->integer == 0);
        const auto empty = lock->command_if_held({"ZRANGE", key, "0", "-1"});
        EXPECT_TRUE(empty->type == REDIS_REPLY_ARRAY && empty->elements == 0);
        lock->command_if_held({"ZADD", key, "1", "one", "2", "two"});
        const auto members = lock->command_if_held({"ZRANGE", key, "0", "-1"});
        ASSERT_EQ(members->elements, 2U);
        EXPECT_EQ(text_of(*members->element[1]), "two");
        EXPECT_EQ(code_of([&] { lock->command_if_held({"GET", key}); }), Errc::refused);
        EXPECT_EQ(lock->command_if_held({"DEL", key})->integer, 1);
        EXPECT_EQ(lock->unlock_checked(), redlock::Release::released);
    });
}

TEST_P(Contract, AGuardedCommandKeepsAllBitsOfAnInteger) {
    if (via(Via::quorum)) GTEST_SKIP() << "a Quorum has no command_if_held";
    for_each_primitive([](const Subject& subject) {
        if (!subject.guards_commands()) return;
        const LockPtr lock = subject.locked();
        const std::string key = data_key(subject);
        using Limits = std::numeric_limits<long long>;
        for (const long long number : {-1LL, (1LL << 53) + 1, Limits::max(), Limits::min() + 1}) {
            EXPECT_EQ(lock->command_if_held({"INCRBY", key, std::to_string(number)})->integer, number);
            lock->command_if_held({"DEL", key});
            EXPECT_EQ(lock->command_if_held({"hincrby", key, "field", std::to_string(number)})->integer,
                      number);
            lock->command_if_held({"DEL", key});
        }
    });
}

TEST_P(Contract, AGuardedCommandDoesNotRunOnceARivalHasTheLock) {
    if (via(Via::quorum)) GTEST_SKIP() << "a Quorum has no command_if_held";
    for_each_primitive([](const Subject& subject) {
        if (!subject.guards_commands()) return;
        const LockPtr lock = subject.locked();
        subject.deployment.ask({"DEL", subject.name});
        const LockPtr rival = subject.rival();
        rival->lock();
        EXPECT_EQ(code_of([&] { lock->command_if_held({"SET", data_key(subject), "late"}); }),
                  Errc::lock_lost);
        EXPECT_FALSE(lock->held());
        EXPECT_EQ(rival->command_if_held({"EXISTS", data_key(subject)})->integer, 0);
    });
}

}  // namespace contract
