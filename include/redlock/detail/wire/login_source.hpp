// Where connections get their login: from the URL, or from ClientOptions::credentials.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <redlock/detail/base/list.hpp>
#include <redlock/detail/wire/environment.hpp>
#include <redlock/options.hpp>
#include <string>
#include <utility>

namespace redlock::detail {

/// The callback runs through Environment::offload(), so it may be slow, throw, or never return. Connections
/// that need it at the same time share one call.
class LoginSource {
public:
    /// Its timer runs once, when a call ends.
    struct Listener : Hook<Listener> {
        Listener(Schedule& schedule, std::function<void()> action) noexcept
            : timer{schedule, std::move(action)} {}
        Timer timer;
    };

    /// Calls are numbered from 1.
    using CallNumber = std::uint64_t;

    /// A login that never changes.
    LoginSource(Environment& environment, Credentials fixed)
        : environment_{environment}, latest_{std::move(fixed)} {}

    /// `options.credentials` if that is set, and otherwise `fixed`.
    LoginSource(Environment& environment, Credentials fixed, const ClientOptions& options)
        : LoginSource{environment, std::move(fixed)} {
        if (!options.credentials) return;
        callback_ = std::make_shared<const std::function<Credentials()>>(options.credentials);
        overdue_after_ = options.connect_timeout;
        latest_.reset();
    }

    [[nodiscard]] bool can_change() const noexcept { return callback_ != nullptr; }

    /// Nothing until a call has succeeded.
    [[nodiscard]] const std::optional<Credentials>& latest() const noexcept { return latest_; }
    /// The call that gave latest().
    [[nodiscard]] CallNumber latest_call() const noexcept { return latest_call_; }
    [[nodiscard]] CallNumber calls_started() const noexcept { return calls_started_; }

    /// When the newest call began, if that is still running; otherwise `never`.
    [[nodiscard]] Instant busy_since() const noexcept {
        return !calls_.empty() && calls_.back().number == calls_started_ ? calls_.back().started : never;
    }

    /// What went wrong with the call that ended last, or empty.
    [[nodiscard]] const std::string& trouble() const noexcept { return trouble_; }

    void listen(Listener& listener) noexcept { listeners_.push_back(listener); }

    /// Starts a call, unless one is running. A call that seems to hang is joined by another, a few times.
    void refresh() {
        const Instant now = environment_.now();
        if (calls_.size() == max_calls) return;
        if (busy_since() != never && now < busy_since() + overdue_after_ * (1U << (calls_.size() - 1))) {
            return;
        }

        std::list<Call> fresh;
        Call& call = fresh.emplace_back(*this, calls_started_ + 1, now);
        try {
            call.job = environment_.offload(
                [callback = callback_, outcome = call.outcome] { run(*callback, *outcome); }, call.ended);
        } catch (const Failure& failure) {
            trouble_ = concat({"could not be run: ", failure.what()});
            return;
        }
        calls_.splice(calls_.end(), fresh);
        ++calls_started_;
    }

private:
    struct Outcome {
        std::optional<Credentials> credentials;
        std::exception_ptr error;
    };

    struct Call {
        Call(LoginSource& source, CallNumber its_number, Instant now)
            : number{its_number},
              started{now},
              ended{source.environment_.schedule, [&source, this] { source.finish(*this); }} {}

        CallNumber number;
        Instant started;
        std::shared_ptr<Outcome> outcome = std::make_shared<Outcome>();
        Timer ended;
        std::unique_ptr<Polymorphic> job;
    };

    /// Each call that hangs keeps a thread.
    static constexpr std::size_t max_calls = 4;

    static void run(const std::function<Credentials()>& callback, Outcome& outcome) noexcept {
        try {
            outcome.credentials = callback();
        } catch (...) {
            outcome.error = std::current_exception();
        }
    }

    [[nodiscard]] static std::string describe(const std::exception_ptr& error) {
        try {
            std::rethrow_exception(error);
        } catch (const std::exception& thrown) {
            return "threw " + quote(thrown.what());
        } catch (...) {
            return "threw something that is no std::exception";
        }
    }

    void finish(const Call& call) {
        Outcome& outcome = *call.outcome;
        trouble_ = outcome.error ? describe(outcome.error) : "";
        if (outcome.credentials && call.number > latest_call_) {
            latest_ = std::move(outcome.credentials);
            latest_call_ = call.number;
        }
        while (Listener* const listener = listeners_.pop_front()) listener->timer.soon();
        calls_.remove_if([&call](const Call& each) { return &each == &call; });
    }

    Environment& environment_;
    std::shared_ptr<const std::function<Credentials()>> callback_;
    Duration overdue_after_{};
    std::optional<Credentials> latest_;
    CallNumber latest_call_ = 0;
    CallNumber calls_started_ = 0;
    std::string trouble_;
    std::list<Call> calls_;  ///< Those still running, oldest first.
    List<Listener, Listener> listeners_;
};

}  // namespace redlock::detail
