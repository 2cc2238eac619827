// Lease::detach() and Mutex::adopt().
#include <cctype>

#include "common/awaiting.hpp"
#include "contract/contract.hpp"
#include "contract/site.hpp"

namespace contract {

TEST_P(Contract, AnAdoptedLockIsRenewedAndWasNeverFree) {
    if (!via(Via::client)) GTEST_SKIP() << "detach needs a Client";
    const Mutex theirs{there().client(), stock, brief};
    Lease lease = Mutex{here().client(), stock, lasting}.acquire();
    const std::uint64_t fence = lease.fence();
    std::future<Lease> waiter = started(Mutex{here().client(), stock, lasting}.async_acquire());
    const std::string ticket = lease.detach();
    EXPECT_TRUE(std::ranges::all_of(ticket, [](unsigned char each) { return std::isgraph(each) != 0; }));
    EXPECT_EQ(lease.release_checked(), Release::lost);
    EXPECT_TRUE(deployment().has_waiters(stock, 1));

    std::optional<Lease> adopted = theirs.adopt(ticket);
    ASSERT_TRUE(adopted);
    EXPECT_FALSE(theirs.adopt(ticket));
    EXPECT_GE(adopted->fence(), fence);
    EXPECT_EQ(waiter.wait_for(brief.ttl * 5 / 4), std::future_status::timeout);
    EXPECT_EQ(adopted->release_checked(), Release::released);
    EXPECT_TRUE(result_of(std::move(waiter)).held());
}

TEST_P(Contract, OfSeveralAdoptersAtOnceExactlyOneGetsTheLock) {
    if (!via(Via::client)) GTEST_SKIP() << "detach needs a Client";
    for (const bool fair : {true, false}) {
        const Options options{.ttl = lasting.ttl, .fair = fair};
        const std::string ticket = Mutex{here().client(), stock, options}.acquire().detach();
        std::atomic<int> arrived = 0;
        std::atomic<int> winners = 0;
        in_threads(4, [&](int index) {
            const Mutex mutex{(index % 2 == 0 ? here() : there()).client(), stock, options};
            meet(arrived, 4);
            std::optional<Lease> lease = mutex.adopt(ticket);
            meet(arrived, 8);
            winners += lease && lease->release_checked() == Release::released ? 1 : 0;
        });
        EXPECT_EQ(winners, 1);
    }
}

TEST_P(Contract, OnlyALeaseOnOneExclusiveNameOfAClientCanBeDetached) {
    if (via(Via::borrowed_context)) GTEST_SKIP() << "a borrowed context gives no lease";
    std::vector<Lease> leases;
    if (via(Via::quorum)) {
        leases.push_back(Mutex{std::get<Quorum>(here().backend), stock, lasting}.acquire());
    } else {
        leases.push_back(SharedMutex{here().client(), "lock:read", lasting}.acquire_shared());
        leases.push_back(Semaphore{here().client(), "lock:permit", 1, lasting}.acquire());
        leases.push_back(MultiMutex{here().client(), {"lock:a", "lock:b"}, lasting}.acquire());
    }
    for (Lease& lease : leases) {
        EXPECT_THROW(std::ignore = lease.detach(), std::invalid_argument);
        EXPECT_EQ(lease.release_checked(), Release::released);
    }
}

struct Tickets : Proxied {
    const Mutex<> mutex{client, stock, lasting};
    const Mutex<> rival{direct, stock, lasting};
};

TEST_F(Tickets, ALockOutlivesTheProcessThatDetachedIt) {
    Child request{[&] {
        const std::string ticket = Mutex{Client{server.url()}, stock, lasting}.acquire().detach();
        server.require({"SET", "ticket", ticket + "\n"});  // As it comes out of a file or a pipe.
    }};
    ASSERT_EQ(request.wait(), 0);
    EXPECT_EQ(direct.inspect(stock).pid, request.pid());
    std::optional<Lease> lease = mutex.adopt(value_at(server, "ticket"));
    ASSERT_TRUE(lease);
    EXPECT_EQ(direct.inspect(stock).pid, ::getpid());
    EXPECT_EQ(rival.adopt(lease->detach()).value().release_checked(), Release::released);
    EXPECT_FALSE(has_key(server));
}

TEST_F(Tickets, ADetachedLockExpiresQuietlyAndItsTicketWithIt) {
    Lease lease = Mutex{client, stock, brief}.acquire();
    const std::stop_token lost = lease.lost();
    const std::string ticket = lease.detach();
    EXPECT_FALSE(lease.held());
    EXPECT_TRUE(has_key(server));
    EXPECT_TRUE(empties_soon(server));
    EXPECT_FALSE(mutex.adopt(ticket) || has_key(server));
    Lease next = rival.acquire();
    EXPECT_FALSE(mutex.adopt(ticket));
    EXPECT_EQ(next.release_checked(), Release::released);
    EXPECT_TRUE(!lost.stop_requested() && events.all(Event::Kind::lost).empty());
}

TEST_F(Tickets, ALostLeaseGivesNone) {
    Lease lease = mutex.acquire();
    server.require({"DEL", stock});
    EXPECT_FALSE(lease.extend(5s));
    EXPECT_EQ(code_of([&] { std::ignore = lease.detach(); }), Errc::lock_lost);
}

TEST_F(Tickets, OneThatIsDamagedOrForAnotherNameIsRefusedWithoutIo) {
    const std::string ticket = rival.acquire().detach();
    const long long requests = proxy.requests();
    Words bad{"", "...", ticket + "0", ticket + "." + ticket, value_at(server), std::string(1 << 20, '.')};
    for (std::size_t at = 0; at < ticket.size(); ++at) {
        bad.push_back(ticket.substr(0, at));
        bad.push_back(std::string{ticket}.erase(at, 1));
        bad.push_back(std::string{ticket}.replace(at, 1, ticket[at] == '0' ? "1" : "0"));
    }
    for (const std::string& each : bad) {
        EXPECT_THROW(std::ignore = mutex.adopt(each), std::invalid_argument) << each.substr(0, 200);
    }
    EXPECT_THROW(std::ignore = Mutex(client, "lock:other").adopt(ticket), std::invalid_argument);
    EXPECT_EQ(proxy.requests(), requests);
    EXPECT_TRUE(mutex.adopt(ticket));
}

TEST_F(Tickets, AnAdoptionWhoseRequestOrReplyIsLostStillWorks) {
    std::string ticket = mutex.adopt(rival.acquire().detach()).value().detach();
    for (const auto lose : {&Proxy::drop_request, &Proxy::drop_reply}) {
        (proxy.*lose)("EVAL", Then::close);
        std::optional<Lease> lease = mutex.adopt(ticket);
        EXPECT_FALSE(proxy.armed());
        ASSERT_TRUE(lease && lease->extend(5s));
        EXPECT_FALSE(rival.adopt(ticket));
        ticket = lease->detach();
    }
}

TEST_F(Tickets, AnAdoptionThatCannotReachTheServerThrowsAndLeavesTheTicketGood) {
    const std::string ticket = rival.acquire().detach();
    const Mutex cut_off{Client{proxy.url(), {.outage_timeout = 100ms}}, stock, lasting};
    proxy.refuse();
    proxy.cut();
    EXPECT_EQ(code_of([&] { std::ignore = cut_off.adopt(ticket); }), Errc::unreachable);
    proxy.accept();
    EXPECT_TRUE(cut_off.adopt(ticket));
}

TEST_F(Tickets, ALateHandOverMessageDoesNotReleaseADetachedLock) {
    Lease held = rival.acquire();
    std::future<Lease> waiter = started(mutex.async_acquire());
    await_waiters(direct, 1);
    held.release();
    const std::string ticket = result_of(std::move(waiter)).detach();
    const std::string channel = server.require({"PUBSUB", "CHANNELS", "redlock:*"}).elements.at(0).text;
    const auto hand_over = [&](const std::string& name) {
        server.require({"PUBLISH", channel, value_at(server, name) + " " + name});
    };
    // A message for a token that the client does not know does release it, which shows when both were read.
    server.require({"SET", "lock:unwanted", "rlq:0:1:host"});
    hand_over(stock);
    hand_over("lock:unwanted");
    ASSERT_TRUE(happens_soon([&] { return !has_key(server, "lock:unwanted"); }));
    EXPECT_TRUE(rival.adopt(ticket));
}

TEST_F(Tickets, OneIsNoGoodForTheNextCallerOfTheSameClient) {
    Lease first = mutex.acquire();
    std::future<Lease> second = started(mutex.async_acquire());
    std::future<Lease> third = started(mutex.async_acquire());
    first.release();
    const std::string ticket = result_of(std::move(second)).detach();
    EXPECT_EQ(mutex.adopt(ticket).value().release_checked(), Release::released);
    Lease last = result_of(std::move(third));
    EXPECT_FALSE(rival.adopt(ticket));
    EXPECT_EQ(last.release_checked(), Release::released);
}

}  // namespace contract
