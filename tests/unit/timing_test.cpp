#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <limits>
#include <new>
#include <random>
#include <vector>

#include <redlock/detail/base/limits.hpp>
#include <redlock/detail/base/timer.hpp>
#include <redlock/detail/base/wait.hpp>
#include <redlock/detail/front/lock_order.hpp>
#include <redlock/detail/lease/busy_names.hpp>
#include <redlock/detail/lease/timing.hpp>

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

TEST(Timing, RetriesBackOffToACap) {
    EXPECT_EQ(detail::retry_pause(0), 5ms);
    EXPECT_EQ(detail::retry_pause(1), 10ms);
    EXPECT_EQ(detail::retry_pause(std::numeric_limits<int>::max()), 250ms);
    EXPECT_EQ(detail::longest_retry_pause(80ms), 10ms);
    EXPECT_EQ(detail::poll_pause(0ms), 1ms);
    EXPECT_EQ(detail::poll_pause(1h), 32ms);
}

TEST(Timing, ExtremeWaitsDoNotOverflow) {
    using Hours = std::chrono::time_point<std::chrono::system_clock, std::chrono::hours>;
    EXPECT_EQ(detail::Wait::lasting(std::chrono::hours::max()).timeout, detail::Wait::for_ever);
    EXPECT_EQ(detail::Wait::until(Hours::max()).timeout, detail::Wait::for_ever);
    EXPECT_EQ(detail::Wait::until(std::chrono::steady_clock::time_point::max()).timeout,
              detail::Wait::for_ever);
    const std::chrono::duration<double> not_a_number{std::numeric_limits<double>::quiet_NaN()};
    for (const detail::Wait& over :
         {detail::Wait::lasting(std::chrono::hours::min()), detail::Wait::until(Hours::min()),
          detail::Wait::lasting(not_a_number)}) {
        EXPECT_EQ(over.timeout, 0ns);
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

TEST(Timing, ATimerThatRunsOutOfMemoryRunsAgainAMomentLater) {
    detail::Schedule schedule;
    int runs = 0;
    const auto fail_once = [&runs] {
        if (++runs == 1) throw std::bad_alloc{};
    };
    detail::Timer timer{schedule, fail_once};
    timer.soon();
    schedule.run(noon);
    EXPECT_EQ(schedule.next(), noon + 1ms);
    schedule.run(noon + 1ms);
    EXPECT_EQ(runs, 2);
    EXPECT_EQ(schedule.next(), detail::never);
}

TEST(Timing, TimersThatAreSetAndCancelledAtRandomFireExactlyWhenDue) {
    std::mt19937 random{7};
    detail::Schedule schedule;
    detail::Instant now = noon;
    std::vector<detail::Instant> due(200, detail::never);
    std::deque<detail::Timer> timers;
    for (detail::Instant& when : due) {
        timers.emplace_back(schedule, [&] {
            EXPECT_EQ(when, *std::ranges::min_element(due));
            EXPECT_LE(std::exchange(when, detail::never), now);
        });
    }
    for (int step = 0; step < 20'000; ++step) {
        const std::size_t index = random() % due.size();
        due[index] = random() % 4 == 0 ? detail::never : now + detail::Millis{random() % 500};
        timers[index].set(due[index]);
        schedule.run(now += 1ms);
        ASSERT_EQ(schedule.next(), *std::ranges::min_element(due));
        ASSERT_GT(schedule.next(), now);
    }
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

TEST(LockOrder, OnlyAHolderOfASmallerNameIsPatient) {
    detail::LockOrder order;
    EXPECT_FALSE(order.is_patient_for(detail::Rank{"b"}));
    order.took(detail::Rank{"b"});
    EXPECT_TRUE(order.is_patient_for(detail::Rank{"c"}));
    EXPECT_FALSE(order.is_patient_for(detail::Rank{"b"}));
    EXPECT_FALSE(order.is_patient_for(detail::Rank{"a"}));
    order.released();
    EXPECT_FALSE(order.is_patient_for(detail::Rank{"c"}));
}

TEST(LockOrder, LongNamesWithOneStartHaveOneOrderInEveryProcess) {
    const detail::Rank first{std::string(100, 'x') + "1"};
    const detail::Rank second{std::string(100, 'x') + "2"};
    EXPECT_NE(first < second, second < first);
    EXPECT_EQ(detail::stable_hash("foobar"), 0x85944171f73967e8U);  // Whatever the standard library.
}

// Processes that are built on different standard libraries must agree on which of two names comes first.
TEST(LockOrder, OfLongNamesIsTheSameInEveryBuild) {
    std::string endings = "abcdefgh";
    const auto rank = [](char ending) { return detail::Rank{std::string(64, 'n') + ending + ":job"}; };
    std::ranges::sort(endings, [&](char left, char right) { return rank(left) < rank(right); });
    EXPECT_EQ(endings, "hdcefgba");  // By the 64-bit FNV-1a hash of the name.
}

TEST(LockOrder, PatienceGrowsWithEachBackOutAndResetsOnSuccess) {
    const detail::Rank held{"a"};
    const detail::Rank wanted{"b"};
    detail::LockOrder order;
    for (const auto expected : {8ms, 16ms, 32ms, 64ms, 128ms, 250ms, 250ms}) {
        order.took(held);
        EXPECT_EQ(order.patience(1ms), expected);
        order.was_refused();
        order.released();
    }
    order.took(held);
    order.took(wanted);
    order.released();
    order.took(held);
    EXPECT_EQ(order.patience(1ms), 8ms);
}

}  // namespace
