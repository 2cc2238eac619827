// Decides which thread runs a client's state machines and moves its bytes.
//
// One mutex guards all of a client's state, and is never held across a wait or a write. A thread that blocks
// in a call polls the sockets itself if nobody else does, so a lone caller needs no thread switch. Threads
// that come meanwhile follow: they sleep until their call is done, or until the polling thread leaves them
// its job. The callback thread polls between handlers, while a reply is due. A background thread polls for
// whatever comes due while none of those is there.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <redlock/detail/front/callback_pool.hpp>
#include <redlock/detail/front/loop_mutex.hpp>
#include <redlock/detail/lease/context.hpp>
#include <redlock/detail/posix/signals.hpp>
#include <redlock/detail/posix/spin.hpp>
#include <redlock/detail/posix/system_environment.hpp>
#include <thread>
#include <utility>

namespace redlock::detail {

/// A thread that waits in the loop.
class Caller : public Hook<Caller> {
    friend class Loop;
    enum class State { running, polling, following, woken };

    State state_ = State::running;
    bool signalled_ = false;
    bool is_next_ = false;
    std::atomic<bool> awake_{false};
    Parker* parker_ = nullptr;  ///< While it sleeps.
};

/// Every member but lock(), stop_background() and handler_done() needs the loop locked.
class Loop final : public LoopMutex {
public:
    Loop(SystemEnvironment& environment, const Context& context) noexcept
        : environment_{environment}, schedule_{environment.schedule}, context_{context} {}
    /// Call it before taking on work that needs the background thread, since it can fail.
    void start_background() {
        if (has_background() && !background_.joinable()) background_ = start_thread([this] { serve(); });
    }

    void stop_background() noexcept {
        lock();
        closing_ = true;
        environment_.interrupt();
        wake(background_parker_);
        unlock();
        if (background_.joinable()) background_.join();
    }

    /// Takes part in the I/O until `caller` is signalled.
    void wait(Caller& caller) noexcept {
        while (!caller.signalled_) {
            if (woken_ == 0 || context_.dispatcher.unwritten() >= callers_batch()) flush();
            if (caller.signalled_) break;
            polling_ ? follow(caller) : poll(caller, never);
        }
        caller.signalled_ = false;
    }

    /// Ends the current wait() of `caller`, or its next.
    void signal(Caller& caller) noexcept {
        caller.signalled_ = true;
        caller.state_ == Caller::State::polling ? environment_.interrupt() : rouse(caller);
    }

    /// Says that `caller` will be signalled after one more hold, so that it can wake up during that.
    void prepare(Caller& caller) noexcept {
        if (caller.state_ != Caller::State::following) return;
        caller.is_next_ = true;
        if (caller.parker_ != nullptr) wake(*caller.parker_);
    }

    /// Handles whatever has arrived, without waiting.
    void catch_up() noexcept {
        Caller caller;
        if (has_background() && !polling_) poll(caller, {});
    }

    void flush() noexcept {
        while (schedule_.has_ready() || schedule_.has_writes() || environment_.has_unwritten()) {
            const Instant now = environment_.now();
            schedule_.run_ready(now);
            schedule_.run_writers(now);
            environment_.write(*this);
            if (schedule_.has_ready() && has_background()) return;  // Whoever polls does the rest.
        }
    }

    /// Makes sure that what this thread leaves behind gets done. A thread that has been woken, or a handler
    /// that is yet to run, will see to it in its turn. That is how they come to share one write.
    void hand_off() noexcept {
        if (schedule_.has_ready()) schedule_.run_ready(environment_.now());
        if (!has_background()) return finish_all();
        if (woken_ == 0 && !leave_to_handlers()) flush();
        ensure_poller();
    }

    /// The same after starting an asynchronous call. The calls of a burst are left to the polling thread.
    void hand_off_burst() noexcept {
        const bool is_burst = handlers_ == 0 && environment_.now() < burst_until_;
        if (is_burst && polling_ && environment_.unanswered > 0) return environment_.interrupt();
        hand_off();
        if (handlers_ == 0) burst_until_ = environment_.now() + burst_gap;
    }

    void operation_started() noexcept { ++operations_; }

    /// Its handler is on its way, and is to call handler_done().
    void operation_ended() noexcept {
        --operations_;
        ++handlers_;
        handlers_are_busy_ = true;
    }

    void handler_done() noexcept {
        if (--handlers_ > 0) return;
        lock();
        hand_off();
        unlock();
    }

    /// Handlers have gone to the callback thread, which calls stand_in() once it has run them.
    void expect_stand_in() noexcept {
        if (stand_in_due_ == Instant{}) stand_in_due_ = environment_.now() + handler_grace;
        signal(stand_in_);
    }

    /// The callback thread reads the replies to its handlers' calls, so that a task stays on one core.
    void stand_in(const CallbackPool& pool) noexcept {
        if (pool.has_jobs()) return;
        stand_in_due_ = {};
        while (operations_ > 0 && environment_.unanswered > 0 && stand_in_due_ == Instant{}) wait(stand_in_);
    }

private:
    /// How long a reply that nobody waits for may lie unread.
    static constexpr Millis reply_patrol{5};
    /// How long a closed socket, or time that passed in suspend, may go unnoticed.
    static constexpr Millis patrol{250};
    /// How long a slow handler can hold back writes and reads. It never holds back a timer.
    static constexpr Millis handler_grace{2};
    static constexpr std::size_t handlers_batch = 256;
    static constexpr std::chrono::microseconds burst_gap{10};

    [[nodiscard]] bool has_background() const noexcept { return context_.background == Background::runs; }
    [[nodiscard]] std::size_t callers() const noexcept { return (polling_ ? 1 : 0) + following_ + woken_; }

    /// Requests worth a write of their own, so that the server works for some callers while the rest run.
    [[nodiscard]] std::size_t callers_batch() const noexcept {
        return std::clamp<std::size_t>(callers() / 4, 4, 32);
    }

    /// Whether the write can wait for the other handlers. In case one of those is slow, the polling thread is
    /// told to look again soon.
    [[nodiscard]] bool leave_to_handlers() noexcept {
        if (handlers_ == 0 || context_.dispatcher.unwritten() >= handlers_batch) return false;
        if (!schedule_.has_writes()) return false;
        handlers_are_busy_ = true;
        if (!polls_briefly_) environment_.interrupt();
        return true;
    }

    void poll(Caller& caller, Instant until) noexcept {
        const Instant now = environment_.now();
        polls_briefly_ = std::exchange(handlers_are_busy_, false) || schedule_.has_writes();
        polling_ = true;
        polling_until_ = std::min({until, schedule_.next(), now + (polls_briefly_ ? handler_grace : patrol)});
        caller.state_ = Caller::State::polling;
        if (polling_until_ <= now) let_others_lock();
        environment_.wait(*this, caller.signalled_ ? Instant{} : polling_until_);
        caller.state_ = Caller::State::running;
        schedule_.run(environment_.now());
        polling_ = false;
    }

    void follow(Caller& caller) noexcept {
        if (schedule_.next() < polling_until_) environment_.interrupt();
        caller.state_ = Caller::State::following;
        caller.awake_ = false;
        followers_.push_back(caller);
        ++following_;
        const auto awake = [&caller] { return caller.awake_.load(); };
        const auto is_stirred = [&caller] { return caller.awake_ || caller.is_next_; };
        for (bool is_due = environment_.unanswered > 0; !awake(); is_due = false) {
            const bool is_next = std::exchange(caller.is_next_, false);
            const Duration longest = std::chrono::microseconds{400 + 10 * callers()};
            unlock();
            if (is_next) static_cast<void>(turn_spin_.until(awake, longest, 256));
            if (is_due && !is_next) static_cast<void>(reply_spin_.until(awake, longest, 32));
            lock();
            if (!is_stirred()) park(caller.parker_, is_stirred);
        }
        --woken_;
        caller.state_ = Caller::State::running;
    }

    void rouse(Caller& caller) noexcept {
        if (caller.state_ != Caller::State::following) return;
        caller.unlink();
        --following_;
        ++woken_;
        caller.state_ = Caller::State::woken;
        caller.awake_ = true;
        if (caller.parker_ != nullptr) wake(*caller.parker_);
    }

    void ensure_poller() noexcept {
        if (polling_) {
            if (schedule_.next() < polling_until_) environment_.interrupt();
        } else if (woken_ == 0 && following_ > 0) {
            rouse(*followers_.back());  // The others are likely to be done sooner.
        } else if (woken_ == 0) {
            const Instant due = background_due();
            if (due >= alarm_) return;
            alarm_ = due;
            wake(background_parker_);
        }
    }

    /// With no background thread, nothing may be left in flight.
    void finish_all() noexcept {
        Caller caller;
        for (flush(); environment_.unanswered > 0 && !polling_; flush()) poll(caller, never);
        if (!polling_ && woken_ == 0 && following_ > 0) rouse(*followers_.back());
    }

    [[nodiscard]] Instant background_due() const noexcept {
        if (operations_ > 0 || schedule_.has_writes()) return std::min(stand_in_due_, schedule_.next());
        if (environment_.unanswered == 0 && schedule_.next() == never) return never;
        return std::min(schedule_.next(),
                        environment_.now() + (environment_.unanswered > 0 ? reply_patrol : patrol));
    }

    /// The background thread. It leaves the sockets to the first caller who wants them.
    void serve() noexcept {
        const auto is_needed = [this] {
            return operations_ > 0 || handlers_are_busy_ || environment_.unanswered > 0;
        };
        const auto is_alone = [this] {
            return !closing_ && callers() == 0 &&
                   environment_.now() >= std::min(stand_in_due_, schedule_.next());
        };
        Caller self;
        lock();
        while (!closing_) {
            alarm_ = {};
            for (bool first = true; is_alone() && (first || is_needed() || schedule_.has_writes());
                 first = false) {
                flush();
                if (is_alone()) poll(self, is_needed() ? never : Instant{});
            }
            alarm_ = never;
            if (woken_ == 0) flush();
            ensure_poller();
            sleep_until_alarm();
        }
        unlock();
    }

    void sleep_until_alarm() noexcept {
        unlock();  // It delivers the wake-ups.
        lock();
        while (!closing_ && environment_.now() < alarm_) {
            park_for(background_parker_, alarm_ - environment_.now());
        }
    }

    SystemEnvironment& environment_;
    Schedule& schedule_;
    const Context& context_;
    bool polling_ = false;
    bool polls_briefly_ = false;
    Instant polling_until_{};
    List<Caller, Caller> followers_;
    std::size_t following_ = 0;
    std::size_t woken_ = 0;  ///< Followers that have been woken and have not run yet.
    Spin reply_spin_;
    Spin turn_spin_;

    std::size_t operations_ = 0;            ///< Asynchronous ones that are under way.
    std::atomic<std::size_t> handlers_{0};  ///< Those of ended operations that have not returned yet.
    bool handlers_are_busy_ = false;
    Instant burst_until_{};
    Caller stand_in_;
    /// Until then, polling is left to the callback thread. It is zero while that has no handler to run.
    Instant stand_in_due_{};

    std::thread background_;
    Parker background_parker_;
    Instant alarm_ = never;  ///< When the background thread is to wake. Zero while it is at work.
    bool closing_ = false;
};

/// Locks a loop for a call that may leave it work to do.
class Section {
public:
    explicit Section(Loop& loop) noexcept : loop_{loop} { loop_.lock(); }
    Section(const Section&) = delete;
    Section& operator=(const Section&) = delete;

    ~Section() {
        loop_.hand_off();
        loop_.unlock();
    }

private:
    Loop& loop_;
};

}  // namespace redlock::detail
