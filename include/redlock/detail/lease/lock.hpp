// The state behind every lock object: its names, and which threads hold them through it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <redlock/detail/lease/acquire.hpp>
#include <redlock/detail/lease/habit.hpp>
#include <redlock/detail/lease/holding.hpp>
#include <span>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace redlock::detail {

enum class Reentry { refused, allowed };

/// Thread-safe, except for moves. Members throw what users are to catch.
class Lock {
public:
    explicit Lock(std::shared_ptr<Engine> engine) noexcept : engine_{std::move(engine)} {}
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    Lock(Lock&&) noexcept = default;

    Lock& operator=(Lock&& other) noexcept {
        Lock taken{std::move(other)};
        engine_.swap(taken.engine_);
        holdings_.swap(taken.holdings_);
        return *this;
    }

    ~Lock() {
        if (!holdings_.empty() && engine_->inherited()) {
            ForkGuard::instance().bury(new (std::nothrow) std::vector<Holding>{std::move(holdings_)});
            return;
        }
        while (!holdings_.empty()) release(Confirm::as_configured);
    }

    [[nodiscard]] const std::shared_ptr<Engine>& engine() const noexcept { return engine_; }

    /// `names` is sorted, and all have the same access.
    [[nodiscard]] bool acquire(std::span<const SharedTerms> names, Wait wait, Reentry reentry) {
        engine_->refuse_if_inherited();
        const std::string& name = names.front()->name;
        const Rank rank{name};
        Habit& habit = Habit::of_this_thread();
        if (wait.kind == Wait::Kind::endless && habit.is_chasing_its_tail(this)) refuse_deadlock(name);

        Caller caller{engine_->reactor, wait.stop};
        const Taken taken = engine_->run(name, [&] {
            if (reentry == Reentry::allowed && reenter(name)) return Taken::again;
            if (wait.kind == Wait::Kind::one_try) {
                limit_to(wait, habit.patience(rank, engine_->round_trip));
            }
            return take(names, caller, wait, reentry) ? Taken::anew : Taken::no;
        });
        if (taken == Taken::no) {
            habit.was_refused(rank, this);
            return false;
        }
        habit.took(rank);
        if (taken == Taken::anew && engine_->reporter.listening()) {
            for (const SharedTerms& terms : names) {
                tell(*engine_, Event::Kind::acquired, terms->name, caller.began);
            }
        }
        return true;
    }

    /// Ends this thread's hold or, as a guard may have been moved to it, another's.
    Release release(Confirm confirm) noexcept {
        // The next holder may destroy this object before the call returns.
        const std::shared_ptr<Engine> engine = engine_;
        if (!engine || engine->inherited()) return Release::lost;
        Holding holding;
        Release outcome = Release::lost;
        Instant since{};
        {
            const Visit visit{engine->reactor};
            if (holdings_.empty()) return outcome;
            const auto own = find_own();
            holding = std::move(own != holdings_.end() ? *own : holdings_.back());
            holdings_.erase(own != holdings_.end() ? own : std::prev(own));
            for (Waker* const waker : engine->object_waiters) engine->reactor.signal(*waker);
            if (holding.acquisition().depth == 1) since = holding.acquisition().since;
            outcome = holding.release(*engine, confirm);
            if (outcome == Release::lost) {
                await_report(*engine, holding, [&] { return engine->reporter.idle(); });
            }
        }
        Habit::of_this_thread().released();
        if (since != Instant{} && engine->reporter.listening()) {
            for (const auto& lease : holding.leases) {
                tell(*engine, Event::Kind::released, lease->terms().name, since);
            }
        }
        return outcome;
    }

    [[nodiscard]] bool held() const noexcept {
        if (!engine_ || engine_->inherited()) return false;
        const Visit visit{engine_->reactor};
        const Holding& holding = current();
        if (holding.held()) return true;
        await_report(*engine_, Holding{holding}, [] { return true; });
        return false;
    }

    [[nodiscard]] std::stop_token lost() const {
        if (!engine_ || engine_->inherited()) return Holding{}.loss_token();
        const Visit visit{engine_->reactor};
        return current().loss_token();
    }

    /// Calls `work` with the engine and the current Holding, which is empty if nothing is held.
    template <class Work>
    auto with_holding(std::string_view name, Work work) {
        return engine_->run(name, [&] { return work(*engine_, Holding{current()}); });
    }

    [[nodiscard]] bool extend(std::string_view name, Millis ttl) {
        check_duration("ttl", ttl, min_ttl);
        return engine_ && with_holding(name, [ttl](Engine& engine, const Holding& holding) {
                   return holding.extend(engine, ttl);
               });
    }

private:
    enum class Taken { no, anew, again };

    [[noreturn]] static void refuse_deadlock(std::string_view name) {
        throw std::system_error{std::make_error_code(std::errc::resource_deadlock_would_occur),
                                concat({"redlock: this thread already holds ", quote(name),
                                        "; unlock it first, or use RecursiveMutex"})};
    }

    static void tell(Engine& engine, Event::Kind kind, const std::string& name, Instant since) {
        Event event{.kind = kind, .name = name, .duration = Clock::now() - since};
        {
            const Visit visit{engine.reactor};
            event.server = engine.route->server(name);
        }
        engine.reporter.tell(event);
    }

    /// Other threads deliver the news of a loss. Whoever sees the loss itself gives them a moment, so that
    /// lost() agrees with what it saw.
    template <class Done>
    static void await_report(Engine& engine, const Holding& holding, Done done) {
        if (holding.leases.empty()) return;
        const std::stop_token loss = holding.acquisition().loss.get_token();
        const Instant deadline = Clock::now() + Millis{50};
        Waker waker;
        while (((loss.stop_possible() && !loss.stop_requested()) || !done()) && Clock::now() < deadline) {
            engine.reactor.sleep(waker, Clock::now() + std::chrono::microseconds{100});
        }
    }

    void limit_to(Wait& wait, Duration patience) const {
        wait.give_up = Clock::now() + (patience == Duration{} ? patience : jittered(patience));
        wait.cutoff = wait.give_up + engine_->command_timeout + request_grace;
    }

    [[nodiscard]] std::vector<Holding>::iterator find_own() {
        const auto own = std::find_if(holdings_.rbegin(), holdings_.rend(), is_own);
        return own == holdings_.rend() ? holdings_.end() : std::prev(own.base());
    }

    static bool is_own(const Holding& holding) noexcept {
        return holding.thread == std::this_thread::get_id();
    }

    /// This thread's, or else the only one there can be.
    [[nodiscard]] const Holding& current() const {
        static const auto* const nothing = new Holding;
        const auto own = std::find_if(holdings_.rbegin(), holdings_.rend(), is_own);
        if (own != holdings_.rend()) return *own;
        return holdings_.empty() || holdings_.back().access() == Access::reader ? *nothing : holdings_.back();
    }

    [[nodiscard]] bool reenter(const std::string& name) {
        const auto own = find_own();
        if (own != holdings_.end()) own->require_held(*engine_);
        const std::shared_ptr<Lease> lease = engine_->local_queue.own_lease(name);
        if (!lease || !lease->held() || !lease->acquisition().recursive) return false;
        ++lease->acquisition().depth;
        holdings_.push_back({{lease}, std::this_thread::get_id()});
        return true;
    }

    /// Whether an endless wait for `terms` would be a wait for this thread itself.
    [[nodiscard]] bool blocks_itself(const Terms& terms) {
        if (terms.access == Access::permit) return false;
        const std::shared_ptr<Lease> lease = engine_->local_queue.own_lease(terms.name);
        if (lease && lease->held()) return true;
        if (terms.access == Access::alone && engine_->local_queue.is_reading(terms.name)) return true;
        const auto own = find_own();
        return own != holdings_.end() && excludes(*own, terms.access);
    }

    static bool excludes(const Holding& holding, Access access) noexcept {
        return access == Access::alone || holding.access() == Access::alone;
    }

    [[nodiscard]] bool take(std::span<const SharedTerms> names, Caller& caller, Wait& wait, Reentry reentry) {
        const Terms& first = *names.front();
        const bool endless = wait.kind == Wait::Kind::endless;
        for (const SharedTerms& terms : names) {
            if (endless && blocks_itself(*terms)) refuse_deadlock(terms->name);
        }
        // A reader that reads again would queue behind any writer that is waiting for it.
        if (endless && first.access == Access::reader && engine_->local_queue.is_reading(first.name)) {
            limit_to(wait, {});
        }

        while (!wait.cancelled() && await_object(first.access, caller, wait)) {
            Holding holding{Collector{*engine_, names, caller}.collect(wait), std::this_thread::get_id()};
            if (holding.leases.empty()) break;
            if (!displace_others(first.access)) {
                const Instant now = Clock::now();
                for (const std::shared_ptr<Lease>& lease : holding.leases) lease->begin_acquisition(now);
                holding.acquisition().recursive = reentry == Reentry::allowed;
                holdings_.push_back(std::move(holding));
                return true;
            }
            for (const std::shared_ptr<Lease>& lease : holding.leases) lease->release(engine_->releaser);
        }
        if (endless) refuse_deadlock(first.name);
        return false;
    }

    /// A loss frees the name, but this object stays its holder's until that unlocks.
    [[nodiscard]] bool await_object(Access access, Caller& caller, const Wait& wait) {
        const auto in_the_way = [access](const Holding& other) {
            return excludes(other, access) && !other.held();
        };
        while (std::any_of(holdings_.begin(), holdings_.end(), in_the_way)) {
            if (wait.cancelled() || Clock::now() >= wait.give_up) return false;
            engine_->object_waiters.push_back(&caller.waker);
            engine_->reactor.sleep(caller.waker, wait.give_up);
            std::erase(engine_->object_waiters, &caller.waker);
        }
        return true;
    }

    /// A grant proves that holders in its way have lost their leases. Returns whether there are any.
    [[nodiscard]] bool displace_others(Access access) {
        bool any = false;
        for (const Holding& other : holdings_) {
            if (!excludes(other, access)) continue;
            any = true;
            for (const std::shared_ptr<Lease>& lease : other.leases) lease->lose_to_server();
        }
        return any;
    }

    std::shared_ptr<Engine> engine_;
    std::vector<Holding> holdings_;
};

}  // namespace redlock::detail
