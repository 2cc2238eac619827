// Each call runs again and again, with its first allocation failing, then its second, and so on to its last.
#include <new>

#include "overload/allocation/shortage.hpp"
#include "overload/callers.hpp"

namespace overload {
namespace {

using Calls = std::function<void(const Client&)>;

class FailedAllocation : public testing::TestWithParam<Style> {
protected:
    /// The calls must succeed or throw std::bad_alloc, and leave no key and a client that works.
    void try_each_allocation(const Calls& calls) {
        // A new client also starts its threads, subscribes and loads its scripts.
        sweep(calls, [this] {
            server.require({"SCRIPT", "FLUSH"});
            return Client{server.url(), options};
        });

        const Client client{server.url(), options};
        Caller<> bystander{GetParam(), client, "bystander", {.ttl = 3s}};
        bystander.lock();
        sweep(calls, [&] { return Client{client}; });
        const auto time_left = [this] { return server.require({"PTTL", "bystander"}).integer; };
        long long last = time_left();
        const auto is_renewed = [&] {
            const long long before = std::exchange(last, time_left());
            return last > before;
        };
        EXPECT_TRUE(eventually(is_renewed, soon));
        EXPECT_EQ(bystander.unlock(), Release::released);
    }

    void sweep(const Calls& calls, const std::function<Client()>& get_client) {
        std::size_t index = 0;
        for (bool struck = true; struck && !HasFailure(); ++index) {
            SCOPED_TRACE("allocation " + std::to_string(index));
            const Client client = get_client();
            try {
                const Shortage shortage{index};
                calls(client);
            } catch (const std::bad_alloc&) {
                EXPECT_TRUE(Shortage::has_struck());
            } catch (const std::exception& error) {
                ADD_FAILURE() << error.what();
            }
            struck = Shortage::has_struck();
            EXPECT_TRUE(eventually([this] { return !has_key(server) && !has_key(server, other); }, soon));
            EXPECT_TRUE(can_lock(client));
        }
        EXPECT_GT(index, 5);
    }

    static void expect(bool condition, const char* what) {
        const Spared spared;
        EXPECT_TRUE(condition) << what;
    }

    /// A reply for which there was no memory is a lost one.
    static void expect_release(Release outcome) { expect(outcome != Release::lost, "the lease lasted"); }

    void tell_server(const Arguments& command) const {
        const Spared spared;
        server.require(command);
    }

    static constexpr const char* other = "lock:other";
    Server server;
    const ClientOptions options{.on_event = [](const Event&) {}};
};

TEST_P(FailedAllocation, InTheConstructor) {
    sweep([this](const Client&) { Caller<>{GetParam(), Client{server.url()}, stock}.lock(); },
          [this] { return Client{server.url()}; });
}

TEST_P(FailedAllocation, InLockAndUnlock) {
    try_each_allocation([](const Client& client) {
        Caller<> caller{GetParam(), client, stock};
        caller.lock();
        expect(caller.held(), "it is held");
        expect_release(caller.unlock());
    });
}

TEST_P(FailedAllocation, InFenceAndExtendOfTwoNames) {
    std::uint64_t last = 0;
    try_each_allocation([&](const Client& client) {
        Caller<MultiMutex<>> caller{GetParam(), client, std::vector<std::string>{stock, other}};
        caller.lock();
        const std::uint64_t fence = caller.fence();
        expect(fence > std::exchange(last, fence), "the fence has risen");
        expect(caller.extend(lasting.ttl), "it is extended");
        expect_release(caller.unlock());
    });
}

TEST_P(FailedAllocation, InAGuardedCommand) {
    try_each_allocation([this](const Client& client) {
        tell_server({"DEL", "count"});
        Caller<> caller{GetParam(), client, stock};
        caller.lock();
        try {
            expect(caller.start_command({"INCR", "count"}).get()->integer == 1, "it has run once");
        } catch (const Error& error) {
            if (error.code() != Errc::outcome_unknown) throw;
        }
    });
}

TEST_P(FailedAllocation, InAWaitThatTimesOut) {
    const Client rival{server.url()};
    const Lease lease = Mutex{rival, "busy", lasting}.acquire();
    try_each_allocation([](const Client& client) {
        expect(!Caller<>{GetParam(), client, "busy"}.start_try_lock_for(1ms).get(), "it is refused");
    });
    await_waiters(rival, 0, "busy");
}

TEST_P(FailedAllocation, InAHandOver) {
    const Client rival{server.url()};
    try_each_allocation([&](const Client& client) {
        Caller<> waiter{GetParam(), client, stock};
        std::future<bool> wait;
        {
            const Lease lease = Mutex{rival, stock, lasting}.acquire();
            wait = waiter.start_try_lock_for(soon);
            const Spared spared;
            await("the waiter", [&] { return Shortage::has_struck() || rival.inspect(stock).waiters > 0; });
        }
        expect(wait.get(), "it is handed over");
    });
}

TEST_P(FailedAllocation, InLostAndInFindingALoss) {
    try_each_allocation([this](const Client& client) {
        Caller<> caller{GetParam(), client, stock};
        caller.lock();
        const std::stop_token lost = caller.lost();
        tell_server({"DEL", stock});
        tell_server({"CLIENT", "KILL", "USER", "default"});
        try {
            std::ignore = client.inspect(stock);  // An idle client would take a moment to notice.
        } catch (const std::bad_alloc&) {
            expect(Shortage::has_struck(), "there is a shortage");
        }
        const Spared spared;
        EXPECT_TRUE(stops_soon(lost));
    });
}

OVERLOAD_IN_BOTH_STYLES(FailedAllocation);

}  // namespace
}  // namespace overload
