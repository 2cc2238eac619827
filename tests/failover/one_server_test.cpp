// A lone server restarts, refuses writes for a moment, or loses its connections unnoticed.
#include <filesystem>

#include "failover/fixtures.hpp"

namespace failover {
namespace {

TEST(ExtendedLease, HasOneHolderAfterARestartFromAnOlderSnapshot) {
    Server server;
    Mutex holder{Client{server.url()}, job, short_lease};
    holder.lock();
    server.require({"SAVE"});
    ASSERT_TRUE(holder.extend(1h));

    server.restart(Data::kept);

    Mutex rival{Client{server.url()}, job, short_lease};
    expect_one_holder(holder, rival);
}

TEST(ExtendedLease, IsStillChecked) {
    const Server server;
    Mutex holder{Client{server.url()}, job, short_lease};
    holder.lock();
    ASSERT_TRUE(holder.extend(1h));

    server.require({"DEL", job});

    EXPECT_TRUE(eventually([&] { return !holder.held(); }, short_lease.ttl));
}

TEST(PauseAfterRestart, LastsAMinuteForALongTtl) {
    Server server;
    Mutex mutex{Client{server.url()}, job, {.ttl = 24h}};
    const Stopwatch pause;
    server.restart();

    const std::optional<Error> error = error_of([&] { std::ignore = mutex.try_lock_for(50s); });
    ASSERT_FALSE(mutex.held());
    EXPECT_EQ(error.value().code(), Errc::unreachable);

    EXPECT_TRUE(wins_within(mutex, 20s));
    EXPECT_GE(pause.elapsed(), 60s);
}

TEST(RefusedRelease, IsRetriedOnceTheServerAcceptsWritesAgain) {
    const Server server{{"--save", "3600", "1"}};
    Mutex mutex{Client{server.url()}, job, lasting};
    mutex.lock();
    std::filesystem::remove(server.setting("dir"));
    server.require({"BGSAVE"});
    await("the snapshot to fail",
          [&] { return server.command({"DEL", "other"}).text.starts_with("MISCONF"); });

    EXPECT_EQ(mutex.unlock_checked(), Release::unknown);
    ASSERT_TRUE(stays([&] { return has_key(server, job); }, 1s));
    server.require({"CONFIG", "SET", "stop-writes-on-bgsave-error", "no"});

    EXPECT_TRUE(empties_soon(server));
}

// The first renewal is due with two seconds left, which is the default command_timeout.
TEST(SilencedConnection, IsReplacedInTimeToRenewAShortLease) {
    const Server server;
    Proxy middlebox{server};
    Mutex holder{Client{middlebox.url()}, job, short_lease};
    holder.lock();

    middlebox.swallow_open();

    EXPECT_TRUE(stays([&] { return holder.held(); }, 2 * short_lease.ttl));
    EXPECT_EQ(holder.unlock_checked(), Release::released);
}

}  // namespace
}  // namespace failover
