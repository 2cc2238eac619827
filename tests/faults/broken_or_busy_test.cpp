// What is broken must not look busy: it is an error that names its cause.
#include "faults/fixtures.hpp"
#include "faults/impostor.hpp"

namespace faults {
namespace {

using BrokenOrBusy = Proxied;

TEST_F(BrokenOrBusy, ADeadServerIsAnError) {
    Mutex mutex{direct, stock};
    server.kill();
    EXPECT_TRUE(fails(Errc::unreachable, {stock, server.address(), "refused"}, trying(mutex)));
    EXPECT_TRUE(fails(Errc::unreachable, {stock, server.address()}, trying(mutex, 100ms)));
    EXPECT_TRUE(fails(Errc::unreachable, {server.address(), "refused"}, connecting(server.url())));
}

TEST_F(BrokenOrBusy, AFrozenServerIsAnErrorByTheDeadline) {
    Mutex mutex{Client{server.url(), {.command_timeout = 60s}}, stock};
    server.freeze();
    const Stopwatch wait;
    EXPECT_TRUE(fails(Errc::unreachable, {stock}, trying(mutex, 100ms)));
    EXPECT_TRUE(
        fails(Errc::unreachable, {"connect_timeout"}, connecting(server.url(), {.connect_timeout = 100ms})));
    EXPECT_LT(wait.elapsed(), soon);
    server.thaw();
}

TEST_F(BrokenOrBusy, AWrongOrMissingPasswordIsAnError) {
    server.require({"CONFIG", "SET", "requirepass", "right"});
    EXPECT_TRUE(fails(Errc::denied, {"password"}, connecting("redis://:wrong@" + server.address())));
    EXPECT_TRUE(fails(Errc::denied, {"password"}, connecting(server.url())));
}

TEST_F(BrokenOrBusy, APasswordThatChangesFailsAWaitAtOnce) {
    server.require({"CONFIG", "SET", "requirepass", "new"});
    proxy.cut();
    Mutex mutex{client, stock};
    const Stopwatch wait;
    EXPECT_TRUE(fails(Errc::denied, {stock}, [&] { mutex.lock(); }));
    EXPECT_LT(wait.elapsed(), soon);
}

TEST_F(BrokenOrBusy, AServerOutOfMemoryRefusesNewLocksButRenewsAndReleases) {
    Mutex holder{client, "lock:held", lasting};
    holder.lock();
    server.require({"CONFIG", "SET", "maxmemory", "1"});
    Mutex mutex{client, stock};
    EXPECT_TRUE(fails(Errc::refused, {stock, "memory"}, trying(mutex)));
    EXPECT_TRUE(holder.extend(200s));
    EXPECT_EQ(holder.unlock_checked(), Release::released);
}

TEST_F(BrokenOrBusy, AReplicaIsAnError) {
    const Server master;
    server.require({"REPLICAOF", "127.0.0.1", std::to_string(master.port())});
    EXPECT_TRUE(fails(Errc::unsafe_server, {"replica"}, connecting(server.url())));
    Mutex mutex{direct, stock};
    EXPECT_TRUE(fails(Errc::unsafe_server, {"replica"}, trying(mutex)));
}

TEST_F(BrokenOrBusy, APortThatSpeaksHttpIsAnError) {
    const Impostor web{"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n"};
    EXPECT_TRUE(fails(Errc::unreachable, {web.port(), "Redis protocol"}, connecting(web.url())));
}

TEST_F(BrokenOrBusy, AnOversizedReplyIsRefused) {
    const Impostor long_array{"*2000000000\r\n"};
    EXPECT_TRUE(fails(Errc::refused, {"too large"}, connecting(long_array.url())));
    std::string megabytes = "*1000\r\n";
    for (int i = 0; i < 70; ++i) megabytes += "$1000000\r\n" + std::string(1'000'000, 'x') + "\r\n";
    const Impostor flood{std::move(megabytes)};
    EXPECT_TRUE(fails(Errc::refused, {"too large"}, connecting(flood.url(), {.connect_timeout = patience})));
}

TEST_F(BrokenOrBusy, AnEndlessWaitJustWaits) {
    Mutex holder{direct, stock};
    holder.lock();
    const std::jthread for_ever{
        [&] { EXPECT_TRUE((Mutex{client, stock}.try_lock_for(std::chrono::hours::max()))); }};
    const std::jthread until_never{[&] {
        EXPECT_TRUE((
            Mutex{Client{server.url()}, stock}.try_lock_until(std::chrono::system_clock::time_point::max())));
    }};
    EXPECT_TRUE(eventually([&] { return direct.inspect(stock).waiters == 2; }));
    holder.unlock();
}

TEST_F(BrokenOrBusy, ANameThatHoldsDataIsAnErrorAndTheDataIsUntouched) {
    server.require({"HSET", "a-hash", "field", "value"});
    server.require({"RPUSH", "a-list", "item"});
    server.require({"ZADD", "a-zset", "1", "member"});
    for (const char* key : {"a-hash", "a-list", "a-zset"}) {
        const std::string before = server.require({"DUMP", key}).text;
        SharedMutex mutex{client, key};
        EXPECT_TRUE(fails(Errc::refused, {key}, trying(mutex)));
        EXPECT_TRUE(fails(Errc::refused, {key}, [&] { mutex.lock(); }));
        EXPECT_TRUE(fails(Errc::refused, {key}, [&] { mutex.lock_shared(); }));
        EXPECT_EQ(server.require({"DUMP", key}).text, before);
        EXPECT_EQ(server.require({"PTTL", key}).integer, -1);
    }
    EXPECT_EQ(server.require({"DBSIZE"}).integer, 3);
}

}  // namespace
}  // namespace faults
