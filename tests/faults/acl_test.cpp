// The rights that the docs add to the minimal ACL are enough for each deployment: the servers deny nothing.
#include <algorithm>

#include "contract/minimal_acl.hpp"
#include "faults/rivals.hpp"
#include "support/cluster.hpp"
#include "support/sentinel_group.hpp"

namespace faults {
namespace {

void add_user(const Server& server, const Arguments& rights) {
    server.require({"ACL", "SETUSER", "app", "on", ">secret"});
    for (const std::string& right : rights) server.require({"ACL", "SETUSER", "app", right});
}

void add_recommended_user(Servers& servers, const Arguments& further_rights) {
    for (const Server& server : servers) {
        add_user(server, contract::minimal_acl());
        add_user(server, {"+info", "&redlock:*", "+subscribe", "+publish", "+pubsub|numsub"});
        add_user(server, further_rights);
    }
}

/// The commands, keys and channels that the servers have refused.
std::vector<std::string> denials(Servers& servers) {
    std::vector<std::string> objects;
    for (const Server& server : servers) {
        for (const Value& entry : server.require({"ACL", "LOG"}).elements) {
            const auto field =
                std::ranges::find_if(entry.elements, [](const Value& each) { return each.text == "object"; });
            objects.push_back(std::next(field)->text);
        }
    }
    return objects;
}

const std::vector<std::string> none;

TEST(RecommendedAcl, HandsOverByMessageInAnotherDatabase) {
    Servers one{1};
    add_recommended_user(one, {"+select"});
    expect_locks_survive(as_user(one[0].url()) + "/3", stock, [] {});
    EXPECT_GT(one[0].calls("publish"), 0);
    EXPECT_EQ(denials(one), none);
}

TEST(RecommendedAcl, AWithheldRightShowsAsADenial) {
    Servers one{1};
    add_recommended_user(one, {"-subscribe"});
    expect_locks_survive(as_user(one[0].url()), stock, [] {});
    EXPECT_EQ(denials(one), std::vector<std::string>{"subscribe"});
}

TEST(RecommendedAcl, OnlyAnUnfairMutexDoesWithoutTime) {
    constexpr Options unfair{.ttl = lasting.ttl, .fair = false};
    Servers one{1};
    add_recommended_user(one, {"-time"});
    const std::string url = as_user(one[0].url());
    Mutex holder{Client{url}, stock, unfair};
    holder.lock();
    EXPECT_TRUE(holder.extend(200s));
    const long long calls = one[0].calls("evalsha");
    Rival waiter{Client{url}, stock, unfair};
    await("a few polls", [&] { return one[0].calls("evalsha") > calls + 3; });
    EXPECT_EQ(holder.unlock_checked(), Release::released);
    EXPECT_TRUE(waiter.wins());
    EXPECT_EQ(denials(one), none);

    Mutex fair{Client{url}, stock};
    EXPECT_TRUE(fails(Errc::denied, {stock}, trying(fair, soon)));
    EXPECT_EQ(waiter.unlock(), Release::released);
}

TEST(RecommendedAcl, FollowsAMigratingSlot) {
    constexpr const char* name = "lock:{stock}";
    Cluster cluster{{.replicas = true}};
    add_recommended_user(cluster.nodes(), {"+cluster|slots", "+cluster|nodes", "+asking", "+wait"});
    const bool sharded = !cluster.master_of(name).command({"PUBSUB", "SHARDCHANNELS"}).error;
    if (sharded) {
        for (const Server& node : cluster.nodes()) {
            add_user(node, {"+ssubscribe", "+spublish", "+pubsub|shardnumsub"});
        }
    }
    const std::string url = as_user(cluster.url());
    expect_locks_survive(url, name, [&] {
        EXPECT_GT(cluster.master_of(name).calls(sharded ? "spublish" : "publish"), 0);
        const Server& target = cluster.begin_migration(name);
        EXPECT_TRUE(can_lock(Client{url}, "lock:{stock}:new"));
        EXPECT_GT(target.calls("asking"), 0);
        cluster.finish_migration(name);
    });
    EXPECT_EQ(denials(cluster.nodes()), none);
}

TEST(RecommendedAcl, FollowsASentinelFailover) {
    SentinelGroup group;
    add_recommended_user(group.nodes(), {"+wait"});
    for (const Server& sentinel : group.sentinels()) {
        add_user(sentinel, {"-@all", "+sentinel|master", "+sentinel|get-master-addr-by-name",
                            "+sentinel|replicas", "+sentinel|sentinels", "+sentinel|is-master-down-by-addr"});
    }
    const std::string url = as_user(group.url()) + "&sentinel_user=app&sentinel_password=secret";
    expect_locks_survive(url, stock, [&] { group.fail_over(); });
    EXPECT_EQ(denials(group.nodes()), none);
    EXPECT_EQ(denials(group.sentinels()), none);
}

}  // namespace
}  // namespace faults
