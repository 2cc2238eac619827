// Lease: a lock that is held, as a value. Use it wherever a thread is the wrong owner: in a coroutine, a task
// pool or a callback.
//
//     redlock::Lease lease = stock.acquire();          // or: co_await stock.async_acquire()
//     lease.command_if_held({"DECR", "stock:42"});     // released by the destructor
//
// A lease belongs to no thread, and can be moved between threads. It is renewed for as long as it lives. It
// may outlive the object that gave it, and it keeps its client alive. It never re-enters: a second acquire()
// of the same name waits, even on the same thread.
//
// A lease that was default-made, moved from, released or detached holds nothing. It then behaves like one
// that was lost. Several threads may call one lease at once, except to move it or to call async_release().
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <redlock/detail/command_words.hpp>
#include <redlock/detail/nothing_held.hpp>
#include <redlock/operation.hpp>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock {
namespace detail {

template <class Number>
[[nodiscard]] Number as_number(Outcome& outcome) {
    return static_cast<Number>(outcome.number);
}

[[nodiscard]] inline Reply as_reply(Outcome& outcome) { return std::move(outcome.replies.front()); }
[[nodiscard]] inline std::vector<Reply> as_replies(Outcome& outcome) { return std::move(outcome.replies); }

}  // namespace detail

class Lease {
public:
    Lease() noexcept = default;
    explicit Lease(std::shared_ptr<detail::Held> held) noexcept : held_{std::move(held)} {}
    Lease(Lease&&) noexcept = default;

    /// Releases what this lease held before, as the destructor does.
    Lease& operator=(Lease&& other) noexcept {
        Lease taken{std::move(other)};
        held_.swap(taken.held_);
        return *this;
    }

    /// Releases the lock. If the lease came from an async_ call, it sends the release and does not wait.
    ~Lease() { end(detail::Confirm::as_destructor); }

    /// Whether the lease is still valid. It does no I/O, and once it is false it stays false. It turns false
    /// before the key can expire.
    [[nodiscard]] bool held() const noexcept { return held_ && held_->held(); }

    /// A token that is stopped when the lease is lost. Releasing the lease does not stop it.
    [[nodiscard]] std::stop_token lost() const { return held_ ? held_->lost() : detail::stopped_token(); }

    /// Never throws, and waits at most command_timeout for the server.
    void release() noexcept { end(detail::Confirm::as_configured); }

    /// The same, but it always waits for the server's answer, and says whether the lease lasted to the end.
    [[nodiscard]] Release release_checked() noexcept { return end(detail::Confirm::always); }

    /// The lock moves into the operation, so this lease is empty at once. The result says how the release
    /// ended. If another caller of this client is next, the lock may be passed straight on, with no request.
    /// If the operation is destroyed without being started, it releases the lock without waiting.
    Operation<Release> async_release() {
        Operation<Release> operation{
            {held_ ? held_->async_release()
                   : std::make_shared<detail::FinishedTask>(static_cast<long long>(Release::lost)),
             detail::as_number<Release>}};
        held_.reset();
        return operation;
    }

    /// Makes the lease last at least `ttl` from now, though not past max_hold. False if the lease is gone.
    [[nodiscard]] bool extend(std::chrono::milliseconds ttl) const { return block_on(async_extend(ttl)); }

    Operation<bool> async_extend(std::chrono::milliseconds ttl) const {
        return Operation<bool>{{held_ ? held_->extend(ttl) : std::make_shared<detail::FinishedTask>(0),
                                detail::as_number<bool>}};
    }

    /// A number above that of every earlier holder, for a store that rejects writes with a lower one. The
    /// first call costs a round trip, and throws Errc::lock_lost if the lease is gone.
    [[nodiscard]] std::uint64_t fence() const { return block_on(async_fence()); }

    Operation<std::uint64_t> async_fence() const {
        return Operation<std::uint64_t>{
            {held_ ? held_->fence() : detail::fails_for_nothing_held(), detail::as_number<std::uint64_t>}};
    }

    /// Runs one Redis command, atomically with the check that the lock is still held. The command's first
    /// argument must be its only key. It throws Errc::lock_lost if the lock is not held, and Errc::refused
    /// for an error reply or on a Quorum. It is never sent twice: if its reply is lost, it throws
    /// Errc::outcome_unknown.
    Reply command_if_held(std::initializer_list<std::string_view> command) const {
        return block_on(async_command_if_held(command));
    }
    Reply command_if_held(const std::vector<std::string>& command) const {
        return block_on(async_command_if_held(command));
    }

    Operation<Reply> async_command_if_held(std::initializer_list<std::string_view> command) const {
        return async_command_if_held(std::vector<std::string>(command.begin(), command.end()));
    }
    Operation<Reply> async_command_if_held(std::vector<std::string> command) const {
        detail::Commands commands;
        commands.push_back(std::move(command));
        return Operation<Reply>{{guard(std::move(commands)), detail::as_reply}};
    }

    /// The same for several commands, which run in order as one atomic step. If one fails, the error says
    /// which: those before it have run and are not rolled back, and those after it have not run.
    std::vector<Reply> commands_if_held(detail::CommandList commands) const {
        return block_on(async_commands_if_held(commands));
    }
    std::vector<Reply> commands_if_held(const std::vector<std::vector<std::string>>& commands) const {
        return block_on(async_commands_if_held(commands));
    }

    Operation<std::vector<Reply>> async_commands_if_held(detail::CommandList commands) const {
        return async_commands_if_held(detail::to_commands(commands));
    }
    Operation<std::vector<Reply>> async_commands_if_held(
        std::vector<std::vector<std::string>> commands) const {
        return Operation<std::vector<Reply>>{{guard(std::move(commands)), detail::as_replies}};
    }

    // One command takes one pair of braces, and a list of commands takes two.
    template <class T>
    void command_if_held(detail::TooManyBraces<T>) const = delete;
    template <class T>
    void async_command_if_held(detail::TooManyBraces<T>) const = delete;
    template <class T>
    void commands_if_held(detail::TooFewBraces<T>) const = delete;
    template <class T>
    void async_commands_if_held(detail::TooFewBraces<T>) const = delete;

    /// Stops renewing without releasing, and returns a printable ticket for Mutex::adopt() in any process.
    /// The lock lasts for what is left of the lease. It throws Errc::lock_lost if the lease is gone, and
    /// std::invalid_argument unless the lease is on one exclusive name and from a Client.
    [[nodiscard]] std::string detach() {
        if (!held_) throw detail::nothing_held();
        return held_->detach();
    }

private:
    template <class T>
    static T block_on(Operation<T> operation) {
        return detail::block_on(std::move(operation));
    }

    Release end(detail::Confirm confirm) noexcept {
        // A loss callback may destroy this object before the call returns.
        const std::shared_ptr<detail::Held> held = held_;
        return held ? held->release(confirm) : Release::lost;
    }

    [[nodiscard]] detail::SharedTask guard(detail::Commands commands) const {
        return held_ ? held_->run_guarded(std::move(commands)) : detail::fails_for_nothing_held();
    }

    std::shared_ptr<detail::Held> held_;
};

/// What a Semaphore gives.
using Permit = Lease;

namespace detail {

[[nodiscard]] inline Lease as_lease(Outcome& outcome) { return Lease{std::move(outcome.held)}; }

[[nodiscard]] inline std::optional<Lease> as_optional_lease(Outcome& outcome) {
    if (!outcome.held) return std::nullopt;
    return as_lease(outcome);
}

}  // namespace detail
}  // namespace redlock
