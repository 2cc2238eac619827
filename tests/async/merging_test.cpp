// Releases and renewals that are written together become one script call.
#include <algorithm>

#include "async/fixtures.hpp"
#include "contract/minimal_acl.hpp"
#include "support/cluster.hpp"
#include "support/monitor.hpp"

namespace async {
namespace {

using Names = std::vector<std::string>;
using Sizes = std::vector<std::size_t>;

Names numbered(const std::string& prefix, std::size_t count) {
    Names names;
    while (names.size() < count) names.push_back(prefix + std::to_string(names.size()));
    return names;
}

/// For each script call that has any of `names`, how many it has.
Sizes script_calls(Monitor& monitor, const Names& names) {
    Sizes sizes;
    for (const Arguments& command : monitor.take()) {
        const auto is_in_it = [&](const std::string& name) {
            return std::count(command.begin(), command.end(), name) > 0;
        };
        const auto size = static_cast<std::size_t>(std::count_if(names.begin(), names.end(), is_in_it));
        if (command.front().starts_with("EVAL") && size > 0) sizes.push_back(size);
    }
    return sizes;
}

std::size_t largest(const Sizes& sizes) { return sizes.empty() ? 0 : *std::ranges::max_element(sizes); }

struct Merging : testing::Test {
    [[nodiscard]] std::vector<Lease> acquire_each(const Names& names, const Options& options) const {
        std::deque<std::future<Lease>> waits;
        for (const std::string& name : names) {
            waits.push_back(started(Mutex{client, name, options}.async_acquire()));
        }
        std::vector<Lease> leases;
        leases.reserve(waits.size());
        for (std::future<Lease>& wait : waits) leases.push_back(result_of(std::move(wait)));
        return leases;
    }

    /// From one handler. On a busy machine, a write may still come between two of them.
    static std::vector<Release> release_together(std::vector<Lease> leases) {
        std::deque<std::future<Release>> releases;
        std::atomic<bool> all_started = false;
        leases.front().async_extend(1s).start([&](const std::exception_ptr&, bool) {
            for (Lease& lease : leases) releases.push_back(started(lease.async_release()));
            all_started = true;
        });
        await("the handler", [&] { return all_started.load(); });
        std::vector<Release> outcomes;
        outcomes.reserve(releases.size());
        for (std::future<Release>& release : releases) outcomes.push_back(result_of(std::move(release)));
        return outcomes;
    }

    Server server;
    EventLog events;
    Client client{server.url(), events.options()};
    Client other{server.url()};
};

TEST_F(Merging, ALoneLockIsStillOneSetAndOneEvalsha) {
    Monitor monitor{server};
    Lease lease = result_of(Mutex{client, stock, lasting}.async_acquire());
    EXPECT_EQ(monitor.take(),
              (std::vector<Arguments>{{"SET", stock, value_at(server), "NX", "PX", "120000"}}));
    EXPECT_EQ(result_of(lease.async_release()), Release::released);
    const std::vector<Arguments> release = monitor.take();
    ASSERT_EQ(release.size(), 1U);
    EXPECT_EQ(release[0].at(0), "EVALSHA");
    EXPECT_EQ(server.calls("mget"), 0);
    EXPECT_FALSE(has_key(server));
}

TEST_F(Merging, TheReleasesOfManyTasksShareACall) {
    const Names names = numbered("lock:", 20);
    Monitor monitor{server};
    EXPECT_TRUE(eventually([&] {
        EXPECT_EQ(release_together(acquire_each(names, lasting)),
                  std::vector(names.size(), Release::released));
        EXPECT_EQ(server.require({"DBSIZE"}).integer, 0);
        return largest(script_calls(monitor, names)) == names.size();
    }));
}

TEST_F(Merging, AContendedALostAndASharedLockEachGetTheirOwnEnd) {
    const Names names{"lock:plain",  "lock:contended", "lock:deleted",
                      "lock:stolen", "lock:read",      "lock:permit"};
    const Lease other_reader = SharedMutex{other, "lock:read", lasting}.acquire_shared();
    Monitor monitor{server};
    EXPECT_TRUE(eventually([&] {
        const Client own{server.url(), events.options()};  // It has never met a rival.
        std::vector<Lease> leases;
        leases.reserve(4);
        for (std::size_t index = 0; index < 4; ++index) {
            leases.push_back(Mutex{own, names[index], lasting}.acquire());
        }
        leases.push_back(SharedMutex{own, "lock:read", lasting}.acquire_shared());
        leases.push_back(Semaphore{own, "lock:permit", 2, lasting}.acquire());
        std::future<Lease> waiter = started(Mutex{other, "lock:contended", lasting}.async_acquire());
        await_waiters(other, 1, "lock:contended");
        server.require({"DEL", "lock:deleted"});
        server.require({"SET", "lock:stolen", "a rival's token"});

        using enum Release;
        EXPECT_EQ(release_together(std::move(leases)),
                  (std::vector{released, released, lost, lost, released, released}));
        EXPECT_EQ(other.inspect("lock:contended").holders, 1U) << "it was not handed over";
        EXPECT_EQ(result_of(std::move(waiter)).release_checked(), released);
        EXPECT_FALSE(has_key(server, "lock:plain") || has_key(server, "lock:permit"));
        EXPECT_EQ(server.require({"DEL", "lock:stolen"}).integer, 1);
        EXPECT_EQ(other.inspect("lock:read").holders, 1U);
        return largest(script_calls(monitor, names)) == names.size();
    }));
    EXPECT_TRUE(other_reader.extend(5s));
}

TEST_F(Merging, RenewalsShareACallInWhichOnlyALostLeaseIsLost) {
    const Names names = numbered("lock:", 60);
    std::vector<Lease> leases = acquire_each(names, brief);
    leases.push_back(SharedMutex{client, "lock:read", brief}.acquire_shared());
    ASSERT_TRUE(leases[7].extend(1h));
    server.require({"SET", "lock:5", "a rival's token", "PX", "3600000"});
    server.require({"DEL", "lock:6"});
    Monitor monitor{server};
    EXPECT_TRUE(stays([&] { return leases.front().held() && leases.back().held(); }, brief.ttl * 3 / 2));
    EXPECT_LT(script_calls(monitor, names).size(), names.size()) << "in four rounds of renewals";
    for (std::size_t index = 0; index < leases.size(); ++index) {
        EXPECT_EQ(leases[index].held(), index != 5 && index != 6) << index;
    }
    EXPECT_FALSE(has_key(server, "lock:6"));
    for (const char* name : {"lock:5", "lock:7"}) {
        EXPECT_GT(server.require({"PTTL", name}).integer, 3'000'000) << name;
    }
}

TEST_F(Merging, AMultiMutexExtendsAndReleasesInCallsOfABoundedSize) {
    const Names names = numbered("lock:", 1000);
    Lease lease = MultiMutex{client, names, lasting}.acquire();
    const long long before = server.calls("evalsha") + server.calls("eval");
    EXPECT_TRUE(lease.extend(1h));
    EXPECT_GT(server.require({"PTTL", names.back()}).integer, 3'000'000);
    EXPECT_EQ(lease.release_checked(), Release::released);
    const long long calls = server.calls("evalsha") + server.calls("eval") - before;
    EXPECT_TRUE(calls > 2 && calls < 50) << calls;
    EXPECT_EQ(server.require({"DBSIZE"}).integer, 0);
}

TEST_F(Merging, ItNeedsNoRightToMget) {
    Arguments user = contract::minimal_acl();
    user.insert(user.begin(), {"ACL", "SETUSER", "app", "on", ">secret"});
    server.require(user);
    const Names names = numbered("lock:", 10);
    Lease lease = MultiMutex{Client{"redis://app:secret@" + server.address()}, names, lasting}.acquire();
    Monitor monitor{server};
    EXPECT_TRUE(lease.extend(1h));
    EXPECT_EQ(lease.release_checked(), Release::released);
    const Sizes sizes = script_calls(monitor, names);
    EXPECT_FALSE(sizes.empty());
    EXPECT_EQ(std::count(sizes.begin(), sizes.end(), names.size()), std::ssize(sizes));
    EXPECT_EQ(server.calls("mget"), 0);
    EXPECT_EQ(server.require({"DBSIZE"}).integer, 0);
}

TEST_F(Merging, LocksWithoutAQueueAreNeverMerged) {
    const Names names = numbered("lock:", 10);
    Monitor monitor{server};
    Lease lease = MultiMutex{client, names, {.ttl = brief.ttl, .fair = false}}.acquire();
    await("a renewal", [&] { return server.calls("pexpire") >= std::ssize(names); });
    EXPECT_TRUE(lease.extend(1h));
    EXPECT_GT(lease.fence(), 0U);
    EXPECT_EQ(lease.release_checked(), Release::released);
    EXPECT_EQ(largest(script_calls(monitor, names)), 1U);
}

TEST_F(Merging, ABatchWhoseReplyIsLostIsNotTakenForALoss) {
    Proxy proxy{server};
    const MultiMutex all{Client{proxy.url(), events.options()}, numbered("lock:", 10), lasting};
    EXPECT_EQ(all.acquire().release_checked(), Release::released);
    Lease lease = all.acquire();
    proxy.drop_reply("EVAL");
    EXPECT_NE(lease.release_checked(), Release::lost);
    EXPECT_FALSE(proxy.armed());
    EXPECT_TRUE(empties_soon(server));
    EXPECT_TRUE(events.all(Event::Kind::lost).empty());
}

struct MergingOnACluster : testing::Test {
    static Cluster& cluster() {
        static Cluster shared;
        return shared;
    }

    Client client{cluster().url()};
};

TEST_F(MergingOnACluster, ACallHasTheNamesOfOneSlot) {
    Server& master = cluster().master_of("{a}");
    std::string tag = "{b}";
    for (int number = 0; &cluster().master_of(tag) != &master; ++number) {
        tag = "{" + std::to_string(number) + "}";
    }
    Names names = numbered("lock:{a}", 3);
    for (const std::string& name : numbered("lock:" + tag, 3)) names.push_back(name);
    const MultiMutex all{client, names, lasting};
    EXPECT_EQ(all.acquire().release_checked(), Release::released);
    Lease lease = all.acquire();
    Monitor monitor{master};
    EXPECT_EQ(lease.release_checked(), Release::released);
    EXPECT_EQ(script_calls(monitor, names), (Sizes{3, 3}));
    EXPECT_EQ(master.info("errorstat_CROSSSLOT"), "");
}

TEST_F(MergingOnACluster, RenewalsAndReleasesGoOnAtEveryStageOfAMigration) {
    const auto take = [&](const std::string& prefix) {
        return MultiMutex{client, numbered("lock:{m}" + prefix, 4), {.ttl = 2s}}.acquire();
    };
    std::vector<Lease> leases;
    for (const char* prefix : {"first", "second", "third"}) leases.push_back(take(prefix));
    const auto expect_all_well = [&] {
        for (const Lease& lease : leases) EXPECT_TRUE(lease.extend(2s));
        EXPECT_TRUE(stays([&] { return leases.front().held(); }, 800ms));
        EXPECT_EQ(leases.back().release_checked(), Release::released);
        leases.pop_back();
    };
    cluster().begin_migration("{m}");
    expect_all_well();
    cluster().move_keys("{m}");
    expect_all_well();
    cluster().finish_migration("{m}");
    expect_all_well();
    EXPECT_EQ(cluster().master_of("{m}").require({"DBSIZE"}).integer, 0);
}

}  // namespace
}  // namespace async
