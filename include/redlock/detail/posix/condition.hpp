// A condition variable whose timeouts ignore the wall clock. Those of std::condition_variable follow it in
// some builds of the standard library, where setting the clock back would hold up every renewal.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <redlock/detail/posix/system.hpp>

namespace redlock::detail::posix {

/// A wait may end for no reason, so the caller checks its condition again.
class Condition {
public:
    Condition() noexcept { init_steady(condition_); }
    Condition(const Condition&) = delete;
    Condition& operator=(const Condition&) = delete;
    ~Condition() { ::pthread_cond_destroy(&condition_); }

    void notify_all() noexcept { ::pthread_cond_broadcast(&condition_); }

    /// `locked` is unlocked for the time of the wait.
    void wait(std::mutex& locked) noexcept { ::pthread_cond_wait(&condition_, locked.native_handle()); }

    void wait_for(std::mutex& locked, Duration longest) noexcept {
        wait_steadily(condition_, *locked.native_handle(),
                      std::clamp<Duration>(longest, Duration{}, std::chrono::hours{1}));
    }

private:
    pthread_cond_t condition_{};
};

}  // namespace redlock::detail::posix
