// The members that all the mutexes share. <redlock/mutex.hpp> gives their contract.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <redlock/client.hpp>
#include <redlock/connection.hpp>
#include <redlock/detail/lease/lock.hpp>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock {
class Quorum;
}

namespace redlock::detail {

template <class Backend>
concept ClientOrQuorum = std::same_as<Backend, Client> || std::same_as<Backend, Quorum>;

template <class Backend>
concept NotQuorum = !std::same_as<Backend, Quorum>;

/// Checks a lock's arguments, and sorts its names.
[[nodiscard]] inline std::vector<SharedTerms> make_terms(const Engine& engine, std::vector<std::string> names,
                                                         Options options, Access access = Access::alone,
                                                         std::ptrdiff_t permits = 0) {
    check_options(options);
    options.fair = options.fair && !engine.route->is_quorum();
    if (names.empty() || names.size() > max_names) {
        refuse_argument(concat({"a MultiMutex needs from 1 to ", std::to_string(max_names), " names, not ",
                                std::to_string(names.size())}));
    }
    std::vector<SharedTerms> terms;
    terms.reserve(names.size());
    for (std::string& name : names) {
        check_name(name);
        terms.push_back(std::make_shared<const Terms>(Terms{std::move(name), options, access, permits}));
    }
    return terms;
}

[[nodiscard]] inline Options fixed_lease(Millis ttl) noexcept { return {.ttl = ttl, .auto_renew = false}; }

[[nodiscard]] inline std::vector<std::string> one_name(std::string_view name) { return {std::string{name}}; }

template <class Backend, Reentry reentry = Reentry::refused>
class BasicMutex {
    static_assert(ClientOrQuorum<Backend> || std::same_as<Backend, Connection>,
                  "the backend must be redlock::Client, redlock::Connection or redlock::Quorum");

public:
    void lock() { static_cast<void>(acquire({})); }

    [[nodiscard]] bool try_lock() { return acquire(Wait::one_try()); }

    template <class Rep, class Period>
    [[nodiscard]] bool try_lock_for(std::chrono::duration<Rep, Period> timeout, std::stop_token stop = {}) {
        return acquire(Wait::lasting(timeout, std::move(stop)));
    }

    template <class TimeClock, class TimeUnit>
    [[nodiscard]] bool try_lock_until(std::chrono::time_point<TimeClock, TimeUnit> deadline,
                                      std::stop_token stop = {}) {
        return acquire(Wait::until(deadline, std::move(stop)));
    }

    [[nodiscard]] bool try_lock_until(std::stop_token stop) { return acquire(Wait::until(std::move(stop))); }

    void unlock() noexcept { lock_.release(Confirm::as_configured); }

    [[nodiscard]] Release unlock_checked() noexcept { return lock_.release(Confirm::always); }

    [[nodiscard]] bool held() const noexcept { return lock_.held(); }

    [[nodiscard]] std::stop_token lost() const requires ClientOrQuorum<Backend> { return lock_.lost(); }
    void lost() const requires(!ClientOrQuorum<Backend>) = delete;  // On a redisContext, poll held().

    [[nodiscard]] bool extend(std::chrono::milliseconds ttl) { return lock_.extend(name(), ttl); }

    [[nodiscard]] std::uint64_t fence() {
        return lock_.with_holding(
            name(), [](Engine& engine, const Holding& holding) { return holding.fence(engine); });
    }

protected:
    BasicMutex(const Backend& backend, std::vector<std::string> names, const Options& options)
        : lock_{engine_of(backend)}, terms_{make_terms(*lock_.engine(), std::move(names), options)} {}

    [[nodiscard]] const std::string& name() const noexcept { return terms_.front()->name; }
    [[nodiscard]] const Terms& terms() const noexcept { return *terms_.front(); }
    [[nodiscard]] Lock& state() noexcept { return lock_; }

    Reply run_guarded(std::span<const std::string_view> command) {
        check_command(command);
        return lock_.with_holding(name(), [command](Engine& engine, const Holding& holding) {
            return holding.run_guarded(engine, command);
        });
    }

private:
    [[nodiscard]] bool acquire(Wait wait) { return lock_.acquire(terms_, std::move(wait), reentry); }

    Lock lock_;
    std::vector<SharedTerms> terms_;
};

/// A mutex on one name, which can guard a command.
template <class Backend, Reentry reentry = Reentry::refused>
class NamedMutex : public BasicMutex<Backend, reentry> {
public:
    NamedMutex(const Backend& backend, std::string_view name,
               const Options& options = {}) requires ClientOrQuorum<Backend>
        : BasicMutex<Backend, reentry>{backend, one_name(name), options} {}

    NamedMutex(redisContext* context, std::string_view name,
               std::chrono::milliseconds ttl) requires std::same_as<Backend, Connection>
        : BasicMutex<Backend, reentry>{Connection{context}, one_name(name), fixed_lease(ttl)} {}

    // The usual slips. The compiler shows the line, and so the comment.
    NamedMutex(redisContext*, std::string_view) = delete;     // Give a TTL: {context, name, 5s}.
    NamedMutex(std::string_view, std::string_view) = delete;  // Make a redlock::Client from the URL first.
    template <class... T>
    NamedMutex(Backend, std::string_view, std::chrono::duration<T...>) = delete;  // Write {.ttl = 5s}.
    void command_if_held(Words) requires(!NotQuorum<Backend>) = delete;  // On a Quorum, guard with fence().

    Reply command_if_held(std::initializer_list<std::string_view> command) requires NotQuorum<Backend> {
        return this->run_guarded({command.begin(), command.size()});
    }

    Reply command_if_held(const std::vector<std::string>& command) requires NotQuorum<Backend> {
        return this->run_guarded(std::vector<std::string_view>(command.begin(), command.end()));
    }
};

}  // namespace redlock::detail
