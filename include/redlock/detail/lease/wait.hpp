// How long a caller is prepared to wait, and the state of its thread while it does.
#pragma once

#include <chrono>
#include <optional>
#include <redlock/detail/base/clock.hpp>
#include <redlock/detail/base/failure.hpp>
#include <redlock/detail/lease/timing.hpp>
#include <redlock/detail/wire/reactor.hpp>
#include <stop_token>
#include <utility>

namespace redlock::detail {

struct Wait {
    enum class Kind {
        endless,  ///< lock()
        one_try,  ///< try_lock()
        limited,  ///< By time, by a stop token, or by both.
    };

    Kind kind = Kind::endless;
    Instant give_up = never;  ///< When to stop waiting for the holder.
    Instant cutoff = never;   ///< When to stop waiting for the server.
    std::stop_token stop{};

    [[nodiscard]] static Wait one_try() { return {.kind = Kind::one_try}; }
    [[nodiscard]] static Wait until(std::stop_token stop) {
        return {.kind = Kind::limited, .stop = std::move(stop)};
    }

    /// Takes any duration without overflow.
    template <class Rep, class Period>
    [[nodiscard]] static Wait lasting(std::chrono::duration<Rep, Period> span, std::stop_token stop = {}) {
        Wait wait = until(std::move(stop));
        const Exact exact{span};
        if (exact > std::chrono::years{100}) return wait;
        wait.give_up =
            Clock::now() + (exact > Exact::zero() ? std::chrono::ceil<Duration>(exact) : Duration{});
        wait.cutoff = wait.give_up + request_grace;
        return wait;
    }

    /// Reads the caller's clock once, so that a later step of it does not change the wait.
    template <class OtherClock, class OtherDuration>
    [[nodiscard]] static Wait until(std::chrono::time_point<OtherClock, OtherDuration> deadline,
                                    std::stop_token stop = {}) {
        return lasting(Exact{deadline.time_since_epoch()} - Exact{OtherClock::now().time_since_epoch()},
                       std::move(stop));
    }

    [[nodiscard]] bool cancelled() const noexcept { return stop.stop_requested(); }

private:
    using Exact = std::chrono::duration<long double, std::nano>;
};

/// A run of failures with no answer between them.
struct Outage {
    Failure last;
    Instant since;
};

/// A thread inside a call that may wait. Made and destroyed with the reactor unlocked.
class Caller {
public:
    Caller(Reactor& reactor, const std::stop_token& stop) : on_stop_{stop, Wake{reactor, waker}} {}

    Waker waker;
    Instant began = Clock::now();

private:
    struct Wake {
        Reactor& reactor;
        Waker& waker;

        void operator()() const {
            const Visit visit{reactor};
            reactor.signal(waker);
        }
    };

    std::stop_callback<Wake> on_stop_;
};

}  // namespace redlock::detail
