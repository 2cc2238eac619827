// Work that is due at a later time.
#pragma once

#include <functional>
#include <map>
#include <redlock/detail/base/clock.hpp>
#include <utility>

namespace redlock::detail {

class Timer;

class Schedule {
public:
    [[nodiscard]] Instant next() const noexcept { return timers_.empty() ? never : timers_.begin()->first; }

    /// Fires the timers that are due by `now`, earliest first.
    void run(Instant now);

private:
    friend Timer;
    using Timers = std::multimap<Instant, Timer*>;
    Timers timers_;
};

class Timer {
public:
    /// `action` may set or destroy its timer.
    Timer(Schedule& schedule, std::function<void()> action)
        : timers_{schedule.timers_}, entry_{timers_.end()}, action_{std::move(action)} {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { cancel(); }

    [[nodiscard]] Instant due() const noexcept { return entry_ == timers_.end() ? never : entry_->first; }

    void set(Instant when) {
        cancel();
        entry_ = timers_.emplace(when, this);
    }

    void set_no_later_than(Instant when) {
        if (when < due()) set(when);
    }

    void cancel() noexcept {
        if (entry_ != timers_.end()) timers_.erase(std::exchange(entry_, timers_.end()));
    }

private:
    friend Schedule;
    Schedule::Timers& timers_;
    Schedule::Timers::iterator entry_;
    std::function<void()> action_;
};

inline void Schedule::run(Instant now) {
    while (next() <= now) {
        Timer& timer = *timers_.begin()->second;
        timer.cancel();
        const std::function<void()> action = timer.action_;
        action();
    }
}

}  // namespace redlock::detail
