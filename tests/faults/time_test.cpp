// Long waits, slow replies, a suspend and a wall clock that jumps must not falsify a lease.
#include <sys/syscall.h>
#include <unistd.h>
#include <atomic>
#include <ctime>

#include "faults/fixtures.hpp"

namespace faults {
namespace {

std::atomic<std::time_t> wall_clock_step = 0;
/// It only grows, as the clock that shows it must.
std::atomic<std::time_t> seconds_in_suspend = 0;

struct Time : Proxied {
    ~Time() override { wall_clock_step = 0; }
};

TEST_F(Time, AGrantThatArrivesAfterItsLeaseIsNoSuccess) {
    Mutex mutex{client, stock, {.ttl = 50ms}};
    proxy.delay(50ms);
    EXPECT_TRUE(fails(Errc::unreachable, {stock}, trying(mutex, 500ms)));
    EXPECT_FALSE(mutex.held());
}

TEST_F(Time, SteppingTheWallClockAffectsNeitherLeasesNorWaits) {
    Mutex holder{direct, stock, brief};
    holder.lock();
    Mutex waiter{client, stock};
    for (const std::time_t step : {3600, -3600}) {
        const Stopwatch wait;
        const auto before = std::chrono::system_clock::now();
        const std::jthread stepper{[step] {
            std::this_thread::sleep_for(200ms);
            wall_clock_step += step;
        }};
        EXPECT_FALSE(waiter.try_lock_for(1200ms));
        EXPECT_GE(wait.elapsed(), 1200ms);
        EXPECT_LT(wait.elapsed(), soon);
        EXPECT_GT(std::chrono::abs(std::chrono::system_clock::now() - before), 30min);
    }
    EXPECT_EQ(holder.unlock_checked(), Release::released);
}

TEST_F(Time, ALeaseRunsOutWhileTheMachineIsSuspended) {
    const Lease lease = Mutex{direct, stock, {.ttl = 1h}}.acquire();
    const std::stop_token lost = lease.lost();
    ASSERT_TRUE(lease.held());

    seconds_in_suspend += 3600;

    EXPECT_FALSE(lease.held());
    EXPECT_TRUE(eventually([&] { return lost.stop_requested(); }));
}

}  // namespace
}  // namespace faults

// Stands in for the C library's, so that a test can step the clocks of this process alone.
extern "C" int clock_gettime(clockid_t clock_id, timespec* tp) noexcept {
    const long status = ::syscall(SYS_clock_gettime, clock_id, tp);
    if (status == 0 && clock_id == CLOCK_REALTIME) tp->tv_sec += faults::wall_clock_step;
    if (status == 0 && clock_id == CLOCK_BOOTTIME) tp->tv_sec += faults::seconds_in_suspend;
    return static_cast<int>(status);
}
