#include "simulation/world/scheduler.hpp"

#include <algorithm>
#include <iomanip>
#include <ostream>

namespace simulation {

std::string in_millis(Duration span) {
    const auto micros = std::chrono::abs(std::chrono::floor<std::chrono::microseconds>(span)).count();
    return (span < 0ns ? "-" : "") + std::to_string(micros / 1000) + "." +
           std::to_string(1000 + micros % 1000).substr(1) + " ms";
}

void Scheduler::at(Time when, Action action) {
    events_.push_back({std::max(when, now_), scheduled_++, std::move(action)});
    std::ranges::push_heap(events_, std::greater{});
}

bool Scheduler::step(Time limit) {
    if (events_.empty() || events_.front().when > limit) {
        now_ = std::max(now_, limit);
        return false;
    }
    std::ranges::pop_heap(events_, std::greater{});
    const Event event = std::move(events_.back());
    events_.pop_back();
    now_ = event.when;
    event.action();
    return true;
}

void Scheduler::write(const std::string& who, const std::string& line) const {
    *trace_ << std::right << std::setw(13) << in_millis(now_) << "  " << std::left << std::setw(9) << who
            << line << std::endl;  // A crash must not swallow the lines before it.
}

Time DriftingClock::time_of(Duration target) const noexcept {
    const Duration elapsed = target - origin;
    Time time = elapsed - elapsed * drift / (1'000'000 + drift) - 2ns;
    while (reading(time) < target) ++time;
    return time;
}

void Process::at(Time when, Action action) {
    scheduler_.at(when, [this, action = std::move(action)]() mutable {
        if (scheduler_.now() >= resumes_) return action();
        at(resumes_ + scheduler_.random.duration(0ns, catching_up), std::move(action));
    });
}

void Process::pause_for(Duration span) {
    log([&] { return "FAULT: paused for " + in_millis(span); });
    resumes_ = std::max(resumes_, scheduler_.now() + span);
}

}  // namespace simulation
