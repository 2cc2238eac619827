// Client::list().
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/awaiting.hpp"
#include "contract/contract.hpp"
#include "contract/one_server.hpp"
#include "contract/site.hpp"

namespace contract {
namespace {

Words names_in(const std::vector<LockInfo>& locks) {
    Words names;
    names.reserve(locks.size());
    for (const LockInfo& lock : locks) names.push_back(lock.name);
    return names;
}

}  // namespace

TEST_P(Contract, ListGivesOurLocksOnEveryMasterAndNothingElse) {
    if (!via(Via::client)) GTEST_SKIP() << "list needs a Client";
    const Client& client = here().client();
    EXPECT_TRUE(client.list("lock:").empty());
    const std::vector<Words> others{{"SET", "lock:foreign", "their-token", "PX", "60000"},
                                    {"SET", "lock:text", "rlq:"},
                                    {"HSET", "lock:hash", "field", "1"},
                                    {"ZADD", "lock:ranking", "1", "x"}};
    for (const Words& command : others) deployment().ask(command);
    const Words names{"lock:read", "lock:slots", "lock:unfair", "lock:{a}", "lock:{b}", "lock:{c}"};
    const SharedMutex book{client, "lock:read", lasting};
    const std::array readers{book.acquire_shared(), book.acquire_shared()};
    const Permit permit = Semaphore{client, "lock:slots", 5, lasting}.acquire();
    const Lease unfair = Mutex{client, "lock:unfair", {.ttl = lasting.ttl, .fair = false}}.acquire();
    Lease spread = MultiMutex{client, {"lock:{a}", "lock:{b}", "lock:{c}"}, lasting}.acquire();
    EXPECT_GT(spread.fence(), 0U);
    std::future<Lease> waiter = started(Mutex{there().client(), "lock:{b}", lasting}.async_acquire());
    EXPECT_TRUE(deployment().has_waiters("lock:{b}", 1));

    const std::vector<LockInfo> locks = there().client().list("lock:");
    EXPECT_EQ(names_in(locks), names);
    for (const LockInfo& lock : locks) {
        EXPECT_TRUE(lock.held && lock.pid == ::getpid() && lock.time_left > lasting.ttl / 2) << lock.name;
        EXPECT_EQ(lock.holders, lock.name == "lock:read" ? 2U : 1U) << lock.name;
        EXPECT_EQ(lock.waiters, lock.name == "lock:{b}" ? 1U : 0U) << lock.name;
    }
    EXPECT_EQ(names_in(client.list("lock:{b}")), Words{"lock:{b}"});
    spread.release();
    EXPECT_TRUE(result_of(std::move(waiter)).held());
    for (const Words& command : others) EXPECT_EQ(deployment().ask({"DEL", command[1]}).front().integer, 1);
}

using Listing = OneServer;

TEST_F(Listing, APrefixIsLiteralAndMayBeEmpty) {
    Words names{"a*1",
                "a?1",
                "a[b]1",
                "a[^x]1",
                "a\\1",
                "a\\*1",
                "ab1",
                "a%s1",
                std::string{"a\0\xff"
                            "1",
                            4}};
    const Lease all = MultiMutex{redis, names, lasting}.acquire();
    for (const std::string& name : names) {
        EXPECT_EQ(names_in(redis.list(name.substr(0, name.size() - 1))).front(),
                  name == "a\\1" ? "a\\*1" : name);
        EXPECT_EQ(names_in(redis.list(name)), Words{name});
    }
    EXPECT_TRUE(redis.list("*").empty());
    std::ranges::sort(names);
    EXPECT_EQ(names_in(redis.list("")), names);
}

TEST_F(Listing, NoSideKeyIsTakenForALock) {
    Mutex mutex{redis, stock, lasting};
    ConditionVariable condition{redis, stock};
    std::future<bool> listener = in_thread([&] {
        std::unique_lock guard{mutex};
        return mutex.fence() > 0 && condition.wait_for(guard, patience) == std::cv_status::no_timeout;
    });
    await("the listener", [&] { return server.require({"DBSIZE"}).integer == 3 && !has_key(server); });
    EXPECT_EQ(names_in(redis.list("")), Words{});
    condition.notify_all();
    EXPECT_TRUE(listener.get());
}

TEST_F(Listing, WithoutTheRightToScanTheErrorSaysSo) {
    server.require({"ACL", "SETUSER", "default", "-scan"});
    const std::optional<Error> error = error_of([&] { std::ignore = redis.list("lock:"); });
    ASSERT_TRUE(error);
    EXPECT_EQ(error->code(), Errc::denied);
    EXPECT_TRUE(mentions(error->what(), "scan")) << error->what();
}

TEST_F(Listing, ALostReplyIsRiddenOut) {
    Proxy proxy{server};
    const Client client{proxy.url()};
    const Lease lease = Mutex{redis, stock, lasting}.acquire();
    for (const char* request : {"SCAN", stock}) {
        proxy.drop_reply(request);
        EXPECT_EQ(names_in(client.list("lock:")), Words{stock});
        EXPECT_FALSE(proxy.armed());
    }
}

TEST(ListingAMillionKeys, FindsTheLocksWhileTheyAreRenewed) {
    const Server server;
    const auto populate = [&](const std::string& prefix, int first, int count) {
        server.require({"EVAL",
                        "for n = ARGV[2], ARGV[2] + ARGV[3] - 1 do redis.call('SET', ARGV[1] .. n, 1) end",
                        "0", prefix, std::to_string(first), std::to_string(count)});
    };
    for (int first = 0; first < 1'000'000; first += 50'000) populate("data:", first, 50'000);
    populate("lock:data:", 0, 2000);
    const Client client{server.url(), {.command_timeout = 10s}};
    Words names;
    for (int index = 100; index < 400; ++index) names.push_back("lock:" + std::to_string(index));
    const Lease all = MultiMutex{client, names, {.ttl = 3s}}.acquire();
    EXPECT_EQ(names_in(client.list("lock:")), names);
    EXPECT_TRUE(all.held());
    EXPECT_EQ(server.calls("keys"), 0);
    EXPECT_GT(server.calls("scan"), 100);
}

}  // namespace contract
