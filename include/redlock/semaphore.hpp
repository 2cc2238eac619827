// Semaphore: at most so many holders at a time, served in arrival order.
//
//     redlock::Semaphore calls{redis, "limit:api", 10};
//     redlock::Permit permit = calls.acquire();   // returned by its destructor
//
// A Permit is a lease like a Mutex's: it is renewed while it lives, and a crash returns it after its TTL, on
// the server's clock. Any thread may hold any number. A process that gives another limit than the current
// holders gets an Error. Waits and outages are as <redlock/mutex.hpp> says; an empty optional stands for its
// `false`.
#pragma once

#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <redlock/detail/basic_mutex.hpp>
#include <stop_token>
#include <string_view>
#include <utility>

namespace redlock {

/// Movable, also between threads. One that was moved from, or released, holds nothing.
class Permit {
public:
    [[nodiscard]] bool held() const noexcept { return lock_.held(); }
    [[nodiscard]] std::stop_token lost() const { return lock_.lost(); }
    [[nodiscard]] bool extend(std::chrono::milliseconds ttl) {
        return terms_ && lock_.extend(terms_->name, ttl);
    }
    void release() noexcept { lock_.release(detail::Confirm::as_configured); }
    [[nodiscard]] Release release_checked() noexcept { return lock_.release(detail::Confirm::always); }

private:
    friend class Semaphore;

    Permit(const Client& client, detail::SharedTerms terms)
        : lock_{engine_of(client)}, terms_{std::move(terms)} {}

    detail::Lock lock_;
    detail::SharedTerms terms_;
};

class Semaphore {
public:
    template <std::integral Count>
    Semaphore(const Client& client, std::string_view name, Count permits, const Options& options = {})
        : client_{client},
          terms_{detail::make_terms(*engine_of(client), detail::one_name(name), options,
                                    detail::Access::permit, detail::checked_permits(permits))
                     .front()} {}

    template <class... Rest>
    Semaphore(const Quorum&, Rest&&...) = delete;  // A majority vote would admit too many: use a Client.

    template <class... Rest>
    Semaphore(redisContext*, Rest&&...) = delete;  // Permits need renewing: use a Client.

    [[nodiscard]] Permit acquire() const { return take({}).value(); }

    [[nodiscard]] std::optional<Permit> try_acquire() const { return take(detail::Wait::one_try()); }

    template <class Rep, class Period>
    [[nodiscard]] std::optional<Permit> try_acquire_for(std::chrono::duration<Rep, Period> timeout,
                                                        std::stop_token stop = {}) const {
        return take(detail::Wait::lasting(timeout, std::move(stop)));
    }

    template <class TimeClock, class TimeUnit>
    [[nodiscard]] std::optional<Permit> try_acquire_until(
        std::chrono::time_point<TimeClock, TimeUnit> deadline, std::stop_token stop = {}) const {
        return take(detail::Wait::until(deadline, std::move(stop)));
    }

    [[nodiscard]] std::optional<Permit> try_acquire_until(std::stop_token stop) const {
        return take(detail::Wait::until(std::move(stop)));
    }

private:
    [[nodiscard]] std::optional<Permit> take(detail::Wait wait) const {
        Permit permit{client_, terms_};
        if (!permit.lock_.acquire({&terms_, 1}, std::move(wait), detail::Reentry::refused)) {
            return std::nullopt;
        }
        return permit;
    }

    Client client_;
    detail::SharedTerms terms_;
};

}  // namespace redlock
