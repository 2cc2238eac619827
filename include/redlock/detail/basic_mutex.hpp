// The members that all the mutexes share. <redlock/mutex.hpp> gives their contract.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <redlock/client.hpp>
#include <redlock/connection.hpp>
#include <redlock/detail/base/command.hpp>
#include <redlock/detail/lease_source.hpp>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace redlock {
class Quorum;
}

namespace redlock::detail {

template <class Handle>
concept ClientOrQuorum = std::same_as<Handle, Client> || std::same_as<Handle, Quorum>;

template <class Handle>
concept NotQuorum = !std::same_as<Handle, Quorum>;

[[nodiscard]] inline Options fixed_lease(Millis ttl) noexcept { return {.ttl = ttl, .auto_renew = false}; }

[[nodiscard]] inline std::vector<std::string> one_name(std::string_view name) { return {std::string{name}}; }

template <class Handle, Primitive primitive = Primitive::mutex>
class BasicMutex : public LeaseSource<BasicMutex<Handle, primitive>,
                                      ClientOrQuorum<Handle> && primitive != Primitive::recursive_mutex> {
    static_assert(ClientOrQuorum<Handle> || std::same_as<Handle, Connection>,
                  "the backend must be redlock::Client, redlock::Connection or redlock::Quorum");

public:
    void lock() { static_cast<void>(take({})); }

    [[nodiscard]] bool try_lock() { return take(Wait::one_try()); }

    template <class Rep, class Period>
    [[nodiscard]] bool try_lock_for(std::chrono::duration<Rep, Period> timeout, std::stop_token stop = {}) {
        return take(Wait::lasting(timeout, std::move(stop)));
    }

    template <class TimeClock, class TimeUnit>
    [[nodiscard]] bool try_lock_until(std::chrono::time_point<TimeClock, TimeUnit> deadline,
                                      std::stop_token stop = {}) {
        return take(Wait::until(deadline, std::move(stop)));
    }

    [[nodiscard]] bool try_lock_until(std::stop_token stop) { return take(Wait::until(std::move(stop))); }

    void unlock() noexcept {
        if (lockable_) lockable_->unlock(Confirm::as_configured);
    }

    [[nodiscard]] Release unlock_checked() noexcept {
        return lockable_ ? lockable_->unlock(Confirm::always) : Release::lost;
    }

    [[nodiscard]] bool held() const noexcept { return lockable_ && lockable_->held(); }

    [[nodiscard]] std::stop_token lost() const requires ClientOrQuorum<Handle> {
        return lockable_ ? lockable_->current()->lost() : stopped_token();
    }
    void lost() const requires(!ClientOrQuorum<Handle>) = delete;  // On a redisContext, poll held().

    [[nodiscard]] bool extend(std::chrono::milliseconds ttl) {
        return lockable_ && as_number<bool>(lockable_->current()->extend(ttl)->run());
    }

    [[nodiscard]] std::uint64_t fence() {
        return as_number<std::uint64_t>(lockable().current()->fence()->run());
    }

    template <class T>
    void commands_if_held(TooFewBraces<T>) = delete;

    std::vector<Reply> commands_if_held(CommandList commands) requires NotQuorum<Handle> {
        return run_guarded(to_commands(commands));
    }

    std::vector<Reply> commands_if_held(const std::vector<std::vector<std::string>>& commands)
        requires NotQuorum<Handle> {
        return run_guarded(commands);
    }

protected:
    BasicMutex(const Handle& backend, std::vector<std::string> names, const Options& options)
        : lockable_{backend_of(backend).make(primitive, std::move(names), options, 0)} {}

    [[nodiscard]] Lockable& lockable() const {
        if (!lockable_) throw std::invalid_argument{"redlock: this mutex was moved from"};
        return *lockable_;
    }

    std::vector<Reply> run_guarded(Commands commands) {
        return as_replies(lockable().current()->run_guarded(std::move(commands))->run());
    }

private:
    friend LeaseSource<BasicMutex>;

    [[nodiscard]] bool take(Wait wait) { return lockable().lock(Mode::normal, std::move(wait)); }

    std::unique_ptr<Lockable> lockable_;
};

/// A mutex on one name.
template <class Handle, Primitive primitive = Primitive::mutex>
class NamedMutex : public BasicMutex<Handle, primitive> {
    // C++23 deduces from inherited constructors too, and must not take a redisContext* for the backend.
    using Given = std::type_identity_t<Handle>;

public:
    NamedMutex(const Handle& backend, std::string_view name, const Options& options = {})
        requires ClientOrQuorum<Handle>
        : BasicMutex<Handle, primitive>{backend, one_name(name), options} {}

    NamedMutex(redisContext* context, std::string_view name, std::chrono::milliseconds ttl)
        requires std::same_as<Handle, Connection>
        : BasicMutex<Handle, primitive>{Connection{context}, one_name(name), fixed_lease(ttl)} {}

    // The usual slips. The compiler shows the line, and so the comment.
    NamedMutex(redisContext*, std::string_view) = delete;     // Give a TTL: {context, name, 5s}.
    NamedMutex(std::string_view, std::string_view) = delete;  // Make a redlock::Client from the URL first.
    template <class... T>
    NamedMutex(Given, std::string_view, std::chrono::duration<T...>) = delete;  // Write {.ttl = 5s}.
    void command_if_held(Words) requires(!NotQuorum<Handle>) = delete;          // Use fence().
    template <class T>
    void command_if_held(TooManyBraces<T>) = delete;

    Reply command_if_held(std::initializer_list<std::string_view> command) requires NotQuorum<Handle> {
        return std::move(this->run_guarded(to_commands({command})).front());
    }

    Reply command_if_held(const std::vector<std::string>& command) requires NotQuorum<Handle> {
        return std::move(this->run_guarded(Commands(1, command)).front());
    }
};

}  // namespace redlock::detail
