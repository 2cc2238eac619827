// A client that may be made before its server is up.
#include "common/awaiting.hpp"
#include "faults/fixtures.hpp"
#include "support/servers.hpp"

namespace faults {
namespace {

TEST(LazyConnect, NothingConnectsBeforeTheFirstCall) {
    const Server server;
    const Proxy proxy{server};
    const Client by_option{proxy.url(), {.lazy_connect = true}};
    const Client by_query{proxy.url() + "?lazy_connect=true"};
    {
        const Quorum quorum{{proxy.url()}, {.lazy_connect = true}};
        const Mutex unused{Client{proxy.url(), {.lazy_connect = true}}, stock};
        const Operation<Lease> not_started = unused.async_acquire();
        EXPECT_FALSE(unused.held());
    }
    EXPECT_TRUE(stays([&] { return proxy.connections() == 0; }, 200ms));
    EXPECT_TRUE(can_lock(by_option));
    EXPECT_TRUE(can_lock(by_query));
}

TEST(LazyConnect, TheFirstCallsRideOutAnOutage) {
    Server server;
    server.kill();
    const Client client{server.url(), {.lazy_connect = true}};
    std::future<Lease> task = started(Mutex{client, "lock:task", lasting}.async_acquire());
    std::future<Lease> thread =
        std::async(std::launch::async, [&] { return Mutex{client, "lock:thread", lasting}.acquire(); });
    Mutex impatient{client, stock};
    EXPECT_TRUE(fails(Errc::unreachable, {server.address(), "refused"}, trying(impatient)));
    EXPECT_EQ(task.wait_for(300ms), std::future_status::timeout);
    server.restart();
    EXPECT_TRUE(result_of(std::move(task)).held());
    EXPECT_TRUE(result_of(std::move(thread)).held());
}

TEST(LazyConnect, TheFirstCallThrowsAfterTheOutageTimeoutAndALaterOneWorks) {
    Server server;
    server.kill();
    const Mutex mutex{Client{server.url(), {.outage_timeout = 200ms, .lazy_connect = true}}, stock, lasting};
    const auto acquire = [&] { std::ignore = mutex.acquire(); };
    const Stopwatch watch;
    EXPECT_TRUE(fails(Errc::unreachable, {stock}, acquire));
    EXPECT_GE(watch.elapsed(), 199ms);
    server.restart();
    EXPECT_TRUE(happens_soon([&] { return !error_of(acquire); }));
}

TEST(LazyConnect, AnOutageThatLastsSaysHowToWriteSeconds) {
    Server server;
    server.kill();
    Mutex mutex{Client{server.url() + "?lazy_connect=1&outage_timeout=5"}, stock};
    EXPECT_TRUE(fails(Errc::unreachable, {"5 ms", "outage_timeout=5s"}, [&] { mutex.lock(); }));
}

TEST(LazyConnect, TheFirstCallMakesTheChecksOfTheConstructor) {
    const Server server{
        {"--requirepass", "secret", "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"}};
    Mutex stranger{Client{server.url(), {.lazy_connect = true}}, stock};
    EXPECT_TRUE(fails(Errc::denied, {"password"}, [&] { stranger.lock(); }));
    Mutex unknown_user{Client{as_user(server.url()), {.lazy_connect = true}}, stock};
    EXPECT_TRUE(fails(Errc::denied, {}, [&] { unknown_user.lock(); }));
    Mutex member{Client{server.url() + "?password=secret", {.lazy_connect = true}}, stock};
    EXPECT_TRUE(fails(Errc::unsafe_server, {"maxmemory-policy", "allkeys-lru"}, [&] { member.lock(); }));
    EXPECT_EQ(server.calls("set"), 0);
    EXPECT_THROW((Client{"http://" + server.address(), {.lazy_connect = true}}), std::invalid_argument);
}

TEST(LazyConnect, AQuorumCanBeMadeWhileItsServersAreDown) {
    Servers servers{3};
    for (Server& server : servers) server.kill();
    Mutex mutex{Quorum{servers.urls(), {.lazy_connect = true}}, stock, brief};
    for (Server& server : servers) server.restart();
    EXPECT_TRUE(mutex.try_lock_for(patience));
}

TEST(LazyConnect, AQuorumStillRefusesOneServerUnderSeveralNames) {
    const Server server;
    const Proxy first{server};
    const Proxy second{server};
    Mutex mutex{Quorum{{server.url(), first.url(), second.url()}, {.lazy_connect = true}}, stock};
    EXPECT_TRUE(fails(Errc::unsafe_server, {"one server twice"}, [&] { mutex.lock(); }));
}

}  // namespace
}  // namespace faults
