// How a thread waits for a reply: on which connection, and whether it spins first.
#include <gtest/gtest.h>

#include <chrono>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

#include <redlock/detail/wire/lanes.hpp>
#include <redlock/detail/wire/spin.hpp>

namespace {

using namespace std::chrono_literals;
namespace detail = redlock::detail;

TEST(Lanes, OnlyAFewCallersWhoKeepMeetingGetThem) {
    detail::LanePolicy policy;
    const auto favoured_soon = [&](std::size_t sharing, std::size_t on_lanes) {
        bool favoured = false;
        for (int call = 0; call < 100; ++call) favoured = policy.favours(sharing, on_lanes);
        return favoured;
    };
    EXPECT_FALSE(favoured_soon(0, 0));
    EXPECT_TRUE(favoured_soon(1, detail::max_lanes - 1));
    EXPECT_FALSE(favoured_soon(1, detail::max_lanes));
    EXPECT_FALSE(policy.favours(1, 0));
    EXPECT_TRUE(favoured_soon(1, 0));
    policy.saw_hand_over();
    EXPECT_FALSE(policy.favours(1, 0));
}

TEST(Spin, GivesUpAfterItsYieldsAndSitsOutMoreCallsAfterEachMiss) {
    detail::Spin spin{1};
    std::vector<int> tried_at;
    for (int call = 0; call < 16; ++call) {
        EXPECT_FALSE(spin.until([&] {
            tried_at.push_back(call);
            return false;
        }));
    }
    EXPECT_EQ(tried_at, (std::vector{0, 1, 3, 7, 15}));
    EXPECT_TRUE(detail::Spin{1}.until([] { return true; }));
}

TEST(Spin, GivesUpInTimeWhateverYieldsAreLeft) {
    detail::Spin spin{std::numeric_limits<int>::max()};
    const detail::Instant until = detail::Clock::now() + 10s;
    EXPECT_FALSE(spin.until([&] { return detail::Clock::now() > until; }));
}

TEST(Spin, AMissLongAfterItsDeadlineCountsOnTopOfThoseOfOthers) {
    detail::Spin spin{1};
    EXPECT_FALSE(spin.until([&] {
        EXPECT_FALSE(spin.until([] { return false; }));
        EXPECT_FALSE(spin.until([] { return false; }));
        std::this_thread::sleep_for(2ms);  // Any longer does as well.
        return false;
    }));
    int rest = 0;
    while (!spin.until([] { return true; })) ++rest;
    EXPECT_EQ(rest, 3);
}

/// Counts the calls that sit out before the next one that may spin.
int rest_of(detail::SpinPolicy& policy) {
    int calls = 0;
    while (!policy.begin()) ++calls;
    return calls;
}

TEST(SpinPolicy, ACrowdThatMissesTogetherCountsOnceUnlessItLosesTimeSlices) {
    for (const auto& [loss, rest] :
         {std::pair{detail::Loss::a_moment, 0}, {detail::Loss::a_time_slice, 1023}}) {
        detail::SpinPolicy policy;
        std::vector<int> crowd(64, -1);
        for (int& penalty : crowd) penalty = policy.begin().value_or(-1);
        for (const int penalty : crowd) policy.miss(penalty, loss);
        EXPECT_EQ(rest_of(policy), rest);
    }
}

TEST(SpinPolicy, ALateCheapMissKeepsTheCountOfLostTimeSlices) {
    detail::SpinPolicy policy;
    for (int lost = 0; lost < 6; ++lost) policy.miss(0, detail::Loss::a_time_slice);
    policy.miss(0, detail::Loss::a_moment);
    EXPECT_EQ(rest_of(policy), 31);
}

TEST(SpinPolicy, EachHitHalvesTheRestAfterTheNextMiss) {
    detail::SpinPolicy policy;
    for (int lost = 0; lost < 6; ++lost) policy.miss(0, detail::Loss::a_time_slice);
    EXPECT_EQ(rest_of(policy), 31);
    policy.hit();
    policy.hit();
    policy.miss(policy.begin().value_or(-1), detail::Loss::a_moment);
    EXPECT_EQ(rest_of(policy), 15);
}

}  // namespace
