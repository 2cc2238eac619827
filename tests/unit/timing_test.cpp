#include <gtest/gtest.h>

#include <chrono>
#include <limits>
#include <vector>

#include <redlock/detail/base/limits.hpp>
#include <redlock/detail/lease/busy_names.hpp>
#include <redlock/detail/lease/habit.hpp>
#include <redlock/detail/lease/timing.hpp>
#include <redlock/detail/lease/wait.hpp>
#include <redlock/detail/wire/timer.hpp>

namespace {

using namespace std::chrono_literals;
namespace detail = redlock::detail;

constexpr detail::Instant noon{12h};

TEST(Timing, ALeaseEndsBeforeItsKeyAndIsRenewedWellBeforeThat) {
    for (detail::Duration ttl = detail::min_ttl; ttl <= detail::max_duration; ttl = ttl * 3 / 2) {
        const detail::Instant end = detail::lease_end(noon, ttl);
        EXPECT_LE(end, noon + ttl - ttl / 100 - 1ms);
        EXPECT_GE(end, noon + ttl * 3 / 4);
        EXPECT_GE(detail::renewal_time(end, ttl), noon + ttl / 4);
        EXPECT_LE(detail::renewal_time(end, ttl), noon + ttl / 3 + 1ns);
    }
}

TEST(Timing, RetriesStartAtOnceAndBackOffToACap) {
    EXPECT_EQ(detail::retry_pause(1), 0ms);
    EXPECT_EQ(detail::retry_pause(2), 5ms);
    EXPECT_EQ(detail::retry_pause(3), 10ms);
    EXPECT_EQ(detail::retry_pause(std::numeric_limits<int>::max()), 250ms);
    EXPECT_EQ(detail::renewal_retry_pause(20, 80ms), 10ms);
    EXPECT_EQ(detail::poll_pause(0ms), 1ms);
    EXPECT_EQ(detail::poll_pause(1h), 32ms);
}

TEST(Timing, ExtremeWaitsDoNotOverflow) {
    using Hours = std::chrono::time_point<std::chrono::system_clock, std::chrono::hours>;
    EXPECT_EQ(detail::Wait::lasting(std::chrono::hours::max()).give_up, detail::never);
    EXPECT_EQ(detail::Wait::until(Hours::max()).give_up, detail::never);
    EXPECT_EQ(detail::Wait::until(std::chrono::steady_clock::time_point::max()).give_up, detail::never);
    const std::chrono::duration<double> not_a_number{std::numeric_limits<double>::quiet_NaN()};
    for (const detail::Wait& over :
         {detail::Wait::lasting(std::chrono::hours::min()), detail::Wait::until(Hours::min()),
          detail::Wait::lasting(not_a_number)}) {
        EXPECT_LE(over.give_up, detail::Clock::now());
    }
}

TEST(Timing, TimersFireInOrderAndOnlyWhenDue) {
    detail::Schedule schedule;
    std::vector<int> fired;
    detail::Timer late{schedule, [&] { fired.push_back(2); }};
    detail::Timer early{schedule, [&] { fired.push_back(1); }};
    detail::Timer cancelled{schedule, [&] { fired.push_back(0); }};
    late.set(noon + 2s);
    early.set(noon + 1s);
    early.set_no_later_than(noon + 5s);
    cancelled.set(noon);
    cancelled.cancel();
    schedule.run(noon);
    EXPECT_TRUE(fired.empty());
    schedule.run(noon + 2s);
    EXPECT_EQ(fired, (std::vector{1, 2}));
    EXPECT_EQ(schedule.next(), detail::never);
}

TEST(Timing, ABusyNameIsSoonForgotten) {
    detail::BusyNames names;
    names.add("a", noon);
    EXPECT_TRUE(names.contains("a", noon + 1ms));
    EXPECT_FALSE(names.contains("b", noon + 1ms));
    EXPECT_FALSE(names.contains("a", noon + 1s));
    names.remove("a");
    EXPECT_FALSE(names.contains("a", noon + 1ms));
}

TEST(Habit, OnlyAHolderOfASmallerNameIsPatient) {
    detail::Habit habit;
    EXPECT_EQ(habit.patience(detail::Rank{"b"}, 1ms), 0ms);
    habit.took(detail::Rank{"b"});
    EXPECT_EQ(habit.patience(detail::Rank{"c"}, 1ms), 8ms);
    EXPECT_EQ(habit.patience(detail::Rank{"b"}, 1ms), 0ms);
    EXPECT_EQ(habit.patience(detail::Rank{"a"}, 1ms), 0ms);
    habit.released();
    EXPECT_EQ(habit.patience(detail::Rank{"c"}, 1ms), 0ms);
}

TEST(Habit, LongNamesWithOneStartAreOrderedToo) {
    const detail::Rank first{std::string(100, 'x') + "1"};
    const detail::Rank second{std::string(100, 'x') + "2"};
    EXPECT_NE(first < second, second < first);
}

TEST(Habit, PatienceGrowsWithEachBackOutAndResetsOnSuccess) {
    const detail::Rank held{"a"};
    const detail::Rank wanted{"b"};
    detail::Habit habit;
    for (const auto expected : {8ms, 16ms, 32ms, 64ms, 128ms, 250ms, 250ms}) {
        habit.took(held);
        EXPECT_EQ(habit.patience(wanted, 1ms), expected);
        habit.was_refused(wanted, &wanted);
        habit.released();
    }
    habit.took(held);
    habit.took(wanted);
    habit.released();
    habit.took(held);
    EXPECT_EQ(habit.patience(wanted, 1ms), 8ms);
}

}  // namespace
