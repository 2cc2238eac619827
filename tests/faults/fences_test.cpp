// A paused holder's late write must be rejected.
#include <atomic>
#include <csignal>

#include "faults/fixtures.hpp"

namespace faults {
namespace {

using Fences = Proxied;

TEST_F(Fences, AResumedHolderHasTheLowerFenceAndItsGuardedCommandThrows) {
    const Shared<std::atomic<std::uint64_t>> old_fence;
    Child paused{[&] {
        Mutex mutex{Client{server.url()}, stock, brief};
        mutex.lock();
        *old_fence = mutex.fence();
        ::raise(SIGSTOP);
        const auto write = [&] { mutex.command_if_held({"SET", "owner", "paused"}); };
        return fails(Errc::lock_lost, {stock}, write) ? 0 : 2;
    }};
    await("the first fence", [&] { return *old_fence != 0; });
    Mutex rival{client, stock};
    rival.lock();
    EXPECT_GT(rival.fence(), old_fence->load());
    rival.command_if_held({"SET", "owner", "rival"});
    paused.resume();
    EXPECT_EQ(paused.wait(), 0);
    EXPECT_EQ(value_at(server, "owner"), "rival");
}

TEST_F(Fences, TheServerRejectsAHolderThatStillBelievesInItsLease) {
    Mutex writer{client, stock, lasting};
    Mutex fencer{client, "lock:other", lasting};
    const std::scoped_lock guard{writer, fencer};
    server.require({"MSET", stock, "usurper", "lock:other", "usurper"});
    ASSERT_TRUE(writer.held() && fencer.held());
    EXPECT_TRUE(fails(Errc::lock_lost, {stock}, [&] { writer.command_if_held({"SET", "owner", "late"}); }));
    EXPECT_TRUE(fails(Errc::lock_lost, {"lock:other"}, [&] { std::ignore = fencer.fence(); }));
    EXPECT_FALSE(writer.held() || fencer.held());
    EXPECT_FALSE(has_key(server, "owner"));
}

std::uint64_t next_fence(const Client& client, const std::string& name) {
    Mutex mutex{client, name, brief};
    mutex.lock();
    return mutex.fence();
}

TEST_F(Fences, CountersOfManyNamesExpireAndFencesStillRise) {
    std::vector<std::uint64_t> fences(1000);
    for (std::size_t i = 0; i < fences.size(); ++i) fences[i] = next_fence(direct, std::to_string(i));
    EXPECT_TRUE(empties_soon(server));
    for (std::size_t i = 0; i < fences.size(); i += 50) {
        EXPECT_GT(next_fence(direct, std::to_string(i)), fences[i]);
    }
}

TEST_F(Fences, RiseAcrossAnEmptyRestart) {
    const std::uint64_t before = next_fence(direct, stock);
    server.restart();
    EXPECT_GT(next_fence(direct, stock), before);
}

}  // namespace
}  // namespace faults
