// Faults under a few busy threads, which share one connection.
#include <algorithm>
#include <array>
#include <atomic>

#include "faults/fixtures.hpp"

namespace faults {
namespace {

struct BusyThreads : testing::Test {
    BusyThreads() {
        for (std::atomic<int>& count : counts) {
            threads.emplace_back(
                [this, &count, name = "lock:" + std::to_string(threads.size())](const std::stop_token& stop) {
                    Mutex mutex{client, name, {.ttl = 2s}};
                    while (!stop.stop_requested()) {
                        const std::scoped_lock guard{mutex};
                        ++count;
                    }
                });
        }
        await("the threads to lock", [&] { return total() > 100; });
    }

    [[nodiscard]] bool all_go_on() {
        return std::ranges::all_of(counts, [](const std::atomic<int>& count) {
            return eventually([&, goal = count + 100] { return count > goal; });
        });
    }

    [[nodiscard]] int total() const { return counts[0] + counts[1] + counts[2]; }

    Server server;
    Client client{server.url()};
    std::array<std::atomic<int>, 3> counts{};
    std::vector<std::jthread> threads;
};

TEST_F(BusyThreads, GoOnThroughKilledConnectionsAndFlushedScripts) {
    for (int round = 0; round < 10; ++round) {
        server.require({"CLIENT", "KILL", "USER", "default"});
        server.require({"SCRIPT", "FLUSH"});
        ASSERT_TRUE(all_go_on());
    }
    threads.clear();
    EXPECT_TRUE(empties_soon(server));
}

TEST_F(BusyThreads, AllWaitOutARestart) {
    server.kill();
    const Stopwatch since_start;
    server.restart();
    const int before = total() + 3;  // Each may have had a grant from the old server on its way.
    await("a grant", [&] { return total() > before; });
    EXPECT_GE(since_start.elapsed(), 2s);
    EXPECT_TRUE(all_go_on());
}

}  // namespace
}  // namespace faults
