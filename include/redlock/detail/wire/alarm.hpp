// A background thread that runs one action whenever its time comes.
#pragma once

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <redlock/detail/base/clock.hpp>
#include <redlock/detail/base/fork.hpp>
#include <redlock/detail/base/signals.hpp>
#include <thread>
#include <utility>

namespace redlock::detail {

class Alarm {
public:
    explicit Alarm(std::function<void()> action)
        : thread_{start_thread([this, action = std::move(action)] {
              std::uint64_t expirations = 0;
              while (!closing_) {
                  if (::read(timer_.get(), &expirations, sizeof expirations) > 0) action();
              }
          })} {}
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;

    ~Alarm() {
        closing_ = true;
        set(Instant{});
        thread_.join();
    }

    /// Moves the time without waking the thread.
    void set(Instant when) noexcept {
        // Zero would disarm the timer.
        const itimerspec setting{.it_interval = {},
                                 .it_value = to_timespec(std::max(when.time_since_epoch(), Duration{1}))};
        ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
    }

private:
    Descriptor timer_{[] { return ::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC); }};
    std::atomic<bool> closing_{false};
    std::thread thread_;
};

}  // namespace redlock::detail
