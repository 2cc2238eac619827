// ConditionVariable: std::condition_variable_any across processes.
//
//     std::unique_lock guard{mutex};
//     not_empty.wait(guard, [&] { return has_work(); });
//
// A waiter takes its place on the server before it unlocks, so no notification is lost in between.
// notify_one() wakes the waiter that came first, skipping any that have died. Wake-ups can be spurious, as
// when a server restarts: wait with a predicate. The name may be that of a lock as well.
//
// Every member throws Error once an outage has lasted for outage_timeout. A wait that throws has locked
// again, unless it is that locking which threw.
#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <redlock/client.hpp>
#include <redlock/detail/lease/listener.hpp>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

namespace redlock {

class Quorum;

class ConditionVariable {
public:
    ConditionVariable(const Client& client, std::string_view name)
        : engine_{engine_of(client)},
          name_{name},
          terms_{detail::side_key(name, "condition"), {}, detail::Access::listen} {
        detail::check_name(name);
    }

    ConditionVariable(const Quorum&, std::string_view) = delete;  // A Quorum has no queue: use a Client.

    ConditionVariable(redisContext*, std::string_view) = delete;  // Waiters subscribe: use a Client.

    void notify_one() { notify(detail::requests::Audience::one); }
    void notify_all() { notify(detail::requests::Audience::all); }

    template <class Lock>
    void wait(Lock& lock) {
        wait_once(lock, {});
    }

    template <class Lock, class Predicate>
    void wait(Lock& lock, Predicate ready) {
        wait_until_ready(lock, {}, ready);
    }

    template <class Lock, class Predicate>
    bool wait(Lock& lock, std::stop_token stop, Predicate ready) {
        return wait_until_ready(lock, detail::Wait::until(std::move(stop)), ready);
    }

    template <class Lock, class Rep, class Period>
    std::cv_status wait_for(Lock& lock, std::chrono::duration<Rep, Period> timeout) {
        return wait_once(lock, detail::Wait::lasting(timeout));
    }

    template <class Lock, class Rep, class Period, class Predicate>
    bool wait_for(Lock& lock, std::chrono::duration<Rep, Period> timeout, Predicate ready) {
        return wait_until_ready(lock, detail::Wait::lasting(timeout), ready);
    }

    template <class Lock, class Rep, class Period, class Predicate>
    bool wait_for(Lock& lock, std::stop_token stop, std::chrono::duration<Rep, Period> timeout,
                  Predicate ready) {
        return wait_until_ready(lock, detail::Wait::lasting(timeout, std::move(stop)), ready);
    }

    template <class Lock, class TimeClock, class TimeUnit>
    std::cv_status wait_until(Lock& lock, std::chrono::time_point<TimeClock, TimeUnit> deadline) {
        return wait_once(lock, detail::Wait::until(deadline));
    }

    template <class Lock, class TimeClock, class TimeUnit, class Predicate>
    bool wait_until(Lock& lock, std::chrono::time_point<TimeClock, TimeUnit> deadline, Predicate ready) {
        return wait_until_ready(lock, detail::Wait::until(deadline), ready);
    }

    template <class Lock, class TimeClock, class TimeUnit, class Predicate>
    bool wait_until(Lock& lock, std::stop_token stop, std::chrono::time_point<TimeClock, TimeUnit> deadline,
                    Predicate ready) {
        return wait_until_ready(lock, detail::Wait::until(deadline, std::move(stop)), ready);
    }

private:
    void notify(detail::requests::Audience audience) {
        engine_->ask(name_, detail::requests::notify(terms_, audience), engine_->outage_timeout,
                     detail::Resend::safe);
    }

    template <class Lock>
    std::cv_status wait_once(Lock& lock, const detail::Wait& wait) {
        bool notified = false;
        std::exception_ptr error;
        {
            engine_->refuse_if_inherited();
            detail::Listener listener{*engine_, name_, terms_, wait};
            if (!listener.join()) return std::cv_status::timeout;
            lock.unlock();
            try {
                notified = listener.await();
            } catch (...) {
                error = std::current_exception();
            }
        }
        lock.lock();
        if (error) std::rethrow_exception(error);
        return notified ? std::cv_status::no_timeout : std::cv_status::timeout;
    }

    template <class Lock, class Predicate>
    bool wait_until_ready(Lock& lock, const detail::Wait& wait, Predicate& ready) {
        while (!ready()) {
            if (wait.cancelled()) return false;
            if (wait_once(lock, wait) == std::cv_status::timeout || detail::Clock::now() >= wait.give_up) {
                return ready();
            }
        }
        return true;
    }

    std::shared_ptr<detail::Engine> engine_;
    std::string name_;
    detail::Terms terms_;
};

}  // namespace redlock
