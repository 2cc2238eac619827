// Decides which thread moves a client's bytes.
//
// One mutex guards all of a client's state, and is never held across a wait or a write. A thread that waits
// for a reply polls the sockets itself if nobody else does, so a lone caller needs no thread switch. Threads
// that come meanwhile follow: they wait until the polling thread has read their reply, or leaves them the
// job. A background thread looks in only when work is due and no caller is there to do it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <list>
#include <mutex>
#include <optional>
#include <redlock/detail/base/clock.hpp>
#include <redlock/detail/wire/alarm.hpp>
#include <redlock/detail/wire/dormitory.hpp>
#include <redlock/detail/wire/poller.hpp>
#include <redlock/detail/wire/spin.hpp>
#include <redlock/detail/wire/timer.hpp>
#include <thread>
#include <utility>
#include <vector>

namespace redlock::detail {

/// One thread's means of waiting in a Reactor.
class Waker {
    friend class Reactor;
    enum class State { running, polling, following, rising, sleeping };

    State state_ = State::running;
    bool signalled_ = false;
    std::atomic<bool> awake_{false};
    std::atomic<bool> in_bed_{false};
    std::size_t bed_ = 0;
    std::list<Waker*>::iterator place_;
};

/// Whether a reactor may open descriptors and start a thread.
enum class Resources { own, none };

/// When a thread expects to be signalled.
enum class Signal {
    imminent,    ///< By a thread that is about to unlock.
    with_reply,  ///< By the polling thread, perhaps by the time that the other callers have had their turn.
    distant,
};

/// Every member but lock() and stop_background() needs the reactor locked.
class Reactor {
public:
    explicit Reactor(Resources resources) {
        if (resources == Resources::own) poller_.emplace();
    }

    /// The mutex is held for microseconds, which is less than it costs to sleep on it.
    void lock() {
        if (mutex_.try_lock()) return;
        for (const Instant until = Clock::now() + std::chrono::microseconds{3}; Clock::now() < until;) {
            if (mutex_.try_lock()) return;
        }
        mutex_.lock();
    }

    /// Wakes threads only now, so that they do not run straight into the mutex.
    void unlock() noexcept {
        if (!to_wake_.any()) return mutex_.unlock();
        const Dormitory::Beds due = std::exchange(to_wake_, {});
        mutex_.unlock();
        dormitory_.wake(due);
    }

    [[nodiscard]] bool has_background() const noexcept { return poller_.has_value(); }
    [[nodiscard]] Poller& poller() { return poller_.value(); }
    [[nodiscard]] Schedule& schedule() noexcept { return schedule_; }

    /// How many threads are inside wait().
    [[nodiscard]] std::size_t callers() const noexcept {
        return (polling_ ? 1 : 0) + followers_.size() + rising_;
    }

    /// Waits on `poller` with the reactor unlocked.
    void wait_on(Poller& poller, Instant deadline, bool reply_is_due) {
        const bool spins = reply_is_due && deadline > Clock::now();
        unlock();
        const bool ready = spins && reply_spin_.until([&] { return poller.wait({}); });
        if (!ready) poller.wait(deadline - Clock::now());
        lock();
    }

    /// Starts the background thread. Call it before taking on work that needs one, since it can fail.
    void start_background() {
        if (poller_ && !alarm_) alarm_.emplace([this] { look_in(); });
    }

    /// Ends the background thread. Unlike the other members, it needs the reactor unlocked.
    void stop_background() noexcept {
        {
            const std::lock_guard guard{*this};
            closing_ = true;
            if (polling_) poller_->interrupt();
        }
        alarm_.reset();
    }

    /// `peer` has queued a request, and is to be flushed.
    void request_queued(Peer& peer) {
        ++unanswered_;
        ++unflushed_requests_;
        flush_soon(peer);
    }

    void request_ended() noexcept { --unanswered_; }
    [[nodiscard]] bool awaits_replies() const noexcept { return unanswered_ > 0; }

    void flush_soon(Peer& peer) {
        if (std::find(unflushed_.begin(), unflushed_.end(), &peer) == unflushed_.end()) {
            unflushed_.push_back(&peer);
        }
    }

    void forget(Peer& peer) noexcept { std::erase(unflushed_, &peer); }

    /// While there are duties, timers fire and closed sockets are noticed even if no caller is waiting.
    void add_duty() noexcept { ++duties_; }
    void remove_duty() noexcept { --duties_; }

    /// Ends the current wait() or sleep() of `waker`, or its next.
    void signal(Waker& waker) {
        waker.signalled_ = true;
        if (waker.state_ == Waker::State::polling) {
            poller_->interrupt();
        } else {
            rouse(waker);
        }
    }

    /// Takes part in the I/O until `waker` is signalled or `deadline` passes.
    void wait(Waker& waker, Instant deadline) {
        do {
            if (rising_ == 0 || unflushed_requests_ >= batch_size()) flush();
            if (waker.signalled_) break;
            if (poller_ && !polling_) {
                poll(waker, deadline);
            } else {
                follow(waker, deadline);
            }
        } while (!waker.signalled_ && Clock::now() < deadline);
        waker.signalled_ = false;
    }

    /// The same, for a thread that expects nothing from a socket.
    void sleep(Waker& waker, Instant deadline, Signal signal = Signal::distant) {
        hand_off();
        if (!waker.signalled_) park(waker, Waker::State::sleeping, deadline, signal);
        waker.signalled_ = false;
    }

    /// Handles whatever has arrived or is due, without waiting.
    void catch_up() {
        Waker waker;
        if (poller_ && !polling_) poll(waker, Instant{});
        schedule_.run(Clock::now());
    }

    void flush() {
        unflushed_requests_ = 0;
        while (!unflushed_.empty()) {
            Peer& peer = *unflushed_.back();
            unflushed_.pop_back();
            peer.flush();
        }
    }

    /// Makes sure that what this thread leaves behind gets done. A rising thread will see to it in its turn,
    /// which is how threads that were woken together come to share one write.
    void hand_off() {
        if (rising_ == 0) flush();
        if (polling_) {
            if (schedule_.next() < polling_until_) poller_->interrupt();
        } else if (rising_ == 0 && !followers_.empty()) {
            rouse(*followers_.front());
        } else if (rising_ == 0) {
            set_alarm();
        }
    }

private:
    /// How long a reply that nobody waits for may lie unread.
    static constexpr Millis reply_patrol{5};
    /// How long a closed socket may go unnoticed under a held lock.
    static constexpr Millis socket_patrol{250};

    /// Requests worth a write of their own, so that the server works for some of the callers while the rest
    /// run.
    [[nodiscard]] std::size_t batch_size() const noexcept {
        return std::clamp<std::size_t>(callers() / 4, 4, 32);
    }

    void poll(Waker& waker, Instant deadline) {
        polling_ = true;
        polling_until_ = std::min(deadline, schedule_.next());
        waker.state_ = Waker::State::polling;
        wait_on(*poller_, polling_until_, unanswered_ > 0 && rising_ == 0);
        waker.state_ = Waker::State::running;
        poller_->dispatch();
        schedule_.run(Clock::now());
        polling_ = false;
    }

    void follow(Waker& waker, Instant deadline) {
        if (polling_ && schedule_.next() < polling_until_) poller_->interrupt();
        waker.place_ = followers_.insert(followers_.end(), &waker);
        park(waker, Waker::State::following, deadline,
             unanswered_ > 0 ? Signal::with_reply : Signal::distant);
    }

    void park(Waker& waker, Waker::State state, Instant deadline, Signal signal) {
        waker.state_ = state;
        waker.awake_ = false;
        waker.in_bed_ = false;
        waker.bed_ = dormitory_.next_bed();
        const std::size_t others = callers();
        Spin& spin = signal == Signal::imminent ? turn_spin_ : follower_spin_;
        unlock();
        if (signal == Signal::distant || !spin.until([&] { return waker.awake_.load(); }, others)) {
            waker.in_bed_ = true;
            dormitory_.sleep(waker.bed_, waker.awake_, deadline);
        }
        lock();
        if (waker.state_ == Waker::State::following) followers_.erase(waker.place_);
        if (waker.state_ == Waker::State::rising) --rising_;
        waker.state_ = Waker::State::running;
    }

    void rouse(Waker& waker) {
        if (waker.state_ == Waker::State::following) {
            followers_.erase(waker.place_);
            waker.state_ = Waker::State::rising;
            ++rising_;
        } else if (waker.state_ == Waker::State::sleeping) {
            waker.state_ = Waker::State::running;
        } else {
            return;
        }
        waker.awake_ = true;
        if (waker.in_bed_) to_wake_.add(waker.bed_);
    }

    void set_alarm() noexcept {
        if (closing_ || !alarm_ || (unanswered_ == 0 && duties_ == 0)) return;
        const Instant when =
            std::min(schedule_.next(), Clock::now() + (unanswered_ > 0 ? reply_patrol : socket_patrol));
        if (when >= alarm_at_) return;
        alarm_at_ = when;
        alarm_->set(when);
    }

    /// The background thread's visit. It yields the sockets to the first caller who wants them.
    void look_in() {
        const std::lock_guard guard{*this};
        const auto deserted = [this] { return !closing_ && callers() == 0; };
        Waker waker;
        for (bool first = true; deserted() && (first || unanswered_ > 0); first = false) {
            flush();
            if (deserted()) poll(waker, unanswered_ > 0 ? never : Instant{});
        }
        alarm_at_ = never;
        hand_off();
    }

    std::mutex mutex_;
    Schedule schedule_;
    std::optional<Poller> poller_;
    bool polling_ = false;
    Instant polling_until_{};
    std::list<Waker*> followers_;
    std::size_t rising_ = 0;  ///< Followers that have been woken and have not run yet.
    Dormitory dormitory_;
    Dormitory::Beds to_wake_;
    Spin reply_spin_;
    Spin turn_spin_;
    Spin follower_spin_{32};  ///< Few, since any number of threads may follow at once.
    std::vector<Peer*> unflushed_;
    std::size_t unflushed_requests_ = 0;
    std::size_t unanswered_ = 0;
    std::size_t duties_ = 0;
    bool closing_ = false;
    Instant alarm_at_ = never;
    std::optional<Alarm> alarm_;
};

/// Locks a reactor for a call that may leave it work to do.
class Visit {
public:
    explicit Visit(Reactor& reactor) : reactor_{reactor} { reactor_.lock(); }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    ~Visit() {
        reactor_.hand_off();
        reactor_.unlock();
    }

private:
    Reactor& reactor_;
};

}  // namespace redlock::detail
