// commands_if_held(): several commands as one step with the check that the lock is held.
#include "common/awaiting.hpp"
#include "contract/contract.hpp"
#include "contract/site.hpp"
#include "support/monitor.hpp"

namespace contract {
namespace {

/// Runs `test` on a subject whose names, and the two keys that it is given, are all in one Cluster slot.
std::function<void(const Subject&)> in_one_slot(void (*test)(const Subject&, const std::string&,
                                                             const std::string&)) {
    return [test](Subject subject) {
        const std::string tag = std::string{"{"} + subject.primitive.name + "}";
        subject.name = "lock:" + tag;
        test(subject, "lock:left:" + tag, "lock:orders:" + tag);
        subject.deployment.ask({"DEL", "lock:left:" + tag, "lock:orders:" + tag});
    };
}

}  // namespace

TEST_P(Contract, GuardedCommandsRunInOrderAndGiveAReplyEach) {
    if (via(Via::quorum)) GTEST_SKIP() << "a Quorum guards no commands";
    for_each_primitive(
        in_one_slot([](const Subject& subject, const std::string& left, const std::string& orders) {
            const std::vector<Reply> replies =
                subject.locked()->commands_if_held({{"GET", left},
                                                    {"SET", left, "9007199254740994"},
                                                    {"INCRBY", left, "-1"},
                                                    {"ZADD", orders, "1", "x"},
                                                    {"ZRANGE", orders, "0", "-1"}});
            ASSERT_EQ(replies.size(), 5U);
            EXPECT_EQ(replies[0]->type, REDIS_REPLY_NIL);
            EXPECT_EQ(replies[1]->type, REDIS_REPLY_STATUS);
            EXPECT_EQ(replies[2]->integer, 9007199254740993);
            EXPECT_EQ(replies[3]->integer, 1);
            ASSERT_EQ(replies[4]->elements, 1U);
            EXPECT_STREQ(replies[4]->element[0]->str, "x");
        }));
}

TEST_P(Contract, AGuardedCommandThatFailsIsNamedAndNothingIsRolledBack) {
    if (via(Via::quorum)) GTEST_SKIP() << "a Quorum guards no commands";
    for_each_primitive(
        in_one_slot([](const Subject& subject, const std::string& left, const std::string& orders) {
            const LockPtr lock = subject.locked();
            EXPECT_TRUE(fails(Errc::refused, {"2 of 3", "ZADD", "WRONGTYPE"}, [&] {
                lock->commands_if_held({{"SET", left, "5"}, {"ZADD", left, "1", "x"}, {"SET", orders, "x"}});
            }));
            const std::vector<Reply> after = lock->commands_if_held({{"GET", left}, {"EXISTS", orders}});
            EXPECT_STREQ(after.at(0)->str, "5");
            EXPECT_EQ(after.at(1)->integer, 0);
            EXPECT_EQ(lock->unlock_checked(), Release::released);
        }));
}

TEST_P(Contract, NoGuardedCommandRunsOnceAnyNameIsGone) {
    if (via(Via::quorum)) GTEST_SKIP() << "a Quorum guards no commands";
    for_each_primitive(in_one_slot([](const Subject& subject, const std::string& left,
                                      const std::string& orders) {
        const LockPtr lock = subject.locked();
        const bool had_second =
            subject.deployment.ask({"DEL", subject.name + ":second"}).front().integer == 1;
        if (!had_second) subject.deployment.ask({"DEL", subject.name});
        EXPECT_EQ(code_of([&] { lock->commands_if_held({{"SET", left, "late"}, {"SET", orders, "late"}}); }),
                  Errc::lock_lost);
        EXPECT_FALSE(lock->held());
        EXPECT_EQ(subject.deployment.ask({"EXISTS", left, orders}).front().integer, 0);
    }));
}

TEST_P(Contract, GuardedCommandsAcrossSlotsAreRefusedAndTheLockIsKept) {
    if (!via(Via::client) || deployment().masters.size() == 1) GTEST_SKIP() << "only a Cluster has slots";
    Lease one = Mutex{here().client(), "lock:{a}", lasting}.acquire();
    EXPECT_TRUE(fails(Errc::refused, {"slot"}, [&] {
        one.commands_if_held({{"SET", "lock:data{a}", "x"}, {"SET", "lock:data{b}", "x"}});
    }));
    Lease two = MultiMutex{here().client(), {"lock:{b}", "lock:{c}"}, lasting}.acquire();
    EXPECT_TRUE(
        fails(Errc::refused, {"slot"}, [&] { two.commands_if_held({{"SET", "lock:data{b}", "x"}}); }));
    EXPECT_EQ(one.release_checked(), Release::released);
    EXPECT_EQ(two.release_checked(), Release::released);
}

TEST_P(Contract, ALeaseOfAQuorumRefusesGuardedCommandsAndIsKept) {
    if (!via(Via::quorum)) GTEST_SKIP() << "it is about a Quorum";
    for_each_primitive([](const Subject& subject) {
        if (!subject.primitive.is_lease()) return;
        const LockPtr lock = subject.locked();
        EXPECT_TRUE(
            fails(Errc::refused, {"fence()"}, [&] { lock->command_if_held({"SET", "lock:data", "x"}); }));
        EXPECT_TRUE(
            fails(Errc::refused, {"fence()"}, [&] { lock->commands_if_held({{"SET", "lock:data", "x"}}); }));
        EXPECT_EQ(lock->unlock_checked(), Release::released);
    });
}

using GuardedSteps = Proxied;

TEST_F(GuardedSteps, TheCheckAndAllTheCommandsAreOneScriptCall) {
    Mutex mutex{client, stock, lasting};
    const std::lock_guard guard{mutex};
    const auto sell = [&] { return mutex.commands_if_held({{"DECR", "left"}, {"RPUSH", "orders", "x"}}); };
    sell();
    Monitor monitor{server};
    EXPECT_EQ(sell().at(1)->integer, 2);
    EXPECT_EQ(monitor.take().size(), 1U);
}

TEST_F(GuardedSteps, AfterALostReplyTheyAreNotSentAgain) {
    Lease lease = Mutex{client, stock, lasting}.acquire();
    const std::vector<Words> sale{{"DECR", "left"}, {"RPUSH", "orders", "x"}};
    lease.commands_if_held(sale);
    proxy.drop_reply("RPUSH");
    EXPECT_EQ(code_of([&] { lease.commands_if_held(sale); }), Errc::outcome_unknown);
    proxy.drop_reply("RPUSH", Then::hang);
    EXPECT_EQ(code_of([&] { result_of(lease.async_commands_if_held(sale)); }), Errc::outcome_unknown);
    EXPECT_EQ(lease.release_checked(), Release::released);
    EXPECT_EQ(value_at(server, "left"), "-3");
    EXPECT_EQ(server.require({"LLEN", "orders"}).integer, 3);
}

TEST_F(GuardedSteps, BadListsAreRefusedBeforeAnyCommandRuns) {
    const Lease lease = Mutex{client, stock, lasting}.acquire();
    const Words good{"INCR", "sold"};
    const std::vector<std::vector<Words>> lists{{},
                                                {good, {}},
                                                {good, {"PING"}},
                                                std::vector<Words>(2049, good),
                                                {good, {"SET", "key", std::string(4 << 20, 'v')}}};
    for (const std::vector<Words>& list : lists) {
        EXPECT_THROW(lease.commands_if_held(list), std::invalid_argument);
        EXPECT_THROW(std::ignore = lease.async_commands_if_held(list), std::invalid_argument);
    }
    EXPECT_EQ(lease.commands_if_held(std::vector<Words>(2048, good)).back()->integer, 2048);
}

}  // namespace contract
