// The state behind a mutex or a semaphore: its names, and the leases that threads hold through it. lock() is
// a lease plus its owning thread.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <redlock/detail/front/acquire_task.hpp>
#include <redlock/detail/front/lock_order.hpp>
#include <stop_token>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace redlock::detail {

template <class = void>
class LockObject final : public Lockable {
public:
    /// `reading` is null unless it is a SharedMutex.
    LockObject(std::shared_ptr<Engine> engine, Primitive primitive, SharedSpecs specs,
               SharedSpecs reading) noexcept
        : engine_{std::move(engine)},
          specs_{std::move(specs)},
          reading_{std::move(reading)},
          primitive_{primitive} {}

    ~LockObject() override {
        while (!holdings_.empty() && !engine_->inherited()) unlock(Confirm::as_configured);
    }

    [[nodiscard]] SharedTask acquire(Mode mode, Wait wait) const override {
        return std::make_shared<AcquireTask<>>(engine_, specs_for(mode), std::move(wait));
    }

    [[nodiscard]] SharedTask adopt(std::string_view ticket) const override {
        return std::make_shared<AdoptTask<>>(engine_, specs_, read_ticket(name(), ticket));
    }

    [[nodiscard]] bool lock(Mode mode, Wait wait) override {
        engine_->refuse_if_inherited();
        const Rank rank{name()};
        LockOrder& order = LockOrder::of_this_thread();
        if (wait.kind == Wait::Kind::endless && is_going_round()) refuse_deadlock(name());
        if (wait.kind == Wait::Kind::one_try && order.is_patient_for(rank)) {
            const Section section{engine_->loop};
            wait.timeout = engine_->environment->jittered(order.patience(engine_->context.round_trip));
        }
        if (take(specs_for(mode), std::move(wait))) {
            order.took(rank);
            return true;
        }
        refused_for_own_name_ = order.took_last(rank);
        order.was_refused();
        return false;
    }

    Release unlock(Confirm confirm) noexcept override {
        if (engine_->inherited()) return Release::lost;
        LockOrder& order = LockOrder::of_this_thread();
        if (!order.is_backing_out()) laps_ = 0;
        // The next holder may destroy this object as soon as a holding has left it.
        const std::shared_ptr<Engine> engine = engine_;
        std::unique_lock guard{engine->owners.mutex};
        if (holdings_.empty()) return Release::lost;
        order.released();
        if (!reading_) return release(take_out(find_own()), guard, confirm);
        return unlock_shared_mutex(guard, confirm);
    }

    [[nodiscard]] bool held() const noexcept override {
        const std::shared_ptr<HeldLock<>> lock = engine_->inherited() ? nullptr : find_current();
        return lock && lock->held();
    }

    [[nodiscard]] std::shared_ptr<Held> current() const override {
        std::shared_ptr<HeldLock<>> lock = engine_->inherited() ? nullptr : find_current();
        return lock ? lock : std::make_shared<HeldLock<>>(engine_, specs_);
    }

private:
    struct Holding {
        std::shared_ptr<HeldLock<>> lock;
        ThreadId thread;
        bool is_doubtful = false;  ///< A reader that another thread may have unlocked.
    };

    using Holdings = std::vector<Holding>;

    /// Given two mutexes of one name, std::lock would go on for ever: it locks one, fails to try the other,
    /// unlocks the first, and starts again with the other. This counts those laps. An ordinary unlock resets
    /// the count.
    [[nodiscard]] bool is_going_round() noexcept {
        constexpr int most_laps = 32;
        laps_ = refused_for_own_name_.exchange(false) ? laps_ % most_laps + 1 : 0;
        return laps_ == most_laps;
    }

    [[nodiscard]] const std::string& name() const noexcept { return specs_->front().name; }
    [[nodiscard]] const SharedSpecs& specs_for(Mode mode) const noexcept {
        return mode == Mode::shared ? reading_ : specs_;
    }

    [[noreturn]] static void refuse_deadlock(std::string_view name) {
        throw std::system_error{
            std::make_error_code(std::errc::resource_deadlock_would_occur),
            concat({"redlock: this thread already holds ", quote(name),
                    "; unlock it first. In a coroutine or a task pool, where a thread serves several tasks, "
                    "use acquire() instead of lock()"})};
    }

    [[nodiscard]] bool take(const SharedSpecs& specs, Wait wait) {
        const Access access = specs->front().access;
        const bool is_endless = wait.kind == Wait::Kind::endless;
        const Instant give_up = deadlines_for(engine_->context, wait).give_up;
        std::unique_lock guard{engine_->owners.mutex};
        if (primitive_ == Primitive::recursive_mutex && reenter()) return true;
        if (is_endless && would_wait_for_itself(specs)) wait = Wait::one_try();
        while (await_object(guard, access, wait, give_up)) {
            guard.unlock();
            const auto lock =
                std::static_pointer_cast<HeldLock<>>(AcquireTask<>{engine_, specs, wait}.run().held);
            if (!lock) break;
            if (const std::lock_guard owners{engine_->owners.mutex}; !displace_others(*lock)) {
                lock->recursive = primitive_ == Primitive::recursive_mutex;
                add_holding(lock);
                return true;
            }
            lock->release(Confirm::as_configured);
            guard.lock();
        }
        if (is_endless) refuse_deadlock(name());
        return false;
    }

    /// A valid hold of this thread's on `name`, through any object of this client.
    [[nodiscard]] HeldLock<>* own_hold(std::string_view name) const noexcept {
        const auto [first, last] = engine_->owners.holds.equal_range({this_thread_id(), name});
        const auto valid =
            std::find_if(first, last, [](const auto& entry) { return entry.second->is_valid(); });
        return valid != last ? valid->second : nullptr;
    }

    [[nodiscard]] bool reenter() {
        if (const auto own = find_own(); own != holdings_.end()) own->lock->require_held();
        HeldLock<>* const lock = own_hold(name());
        if (lock == nullptr || !lock->recursive) return false;
        add_holding(std::static_pointer_cast<HeldLock<>>(lock->shared_from_this()));
        return true;
    }

    /// Throws if it surely would. A reader that reads again only might: behind a writer that waits for it.
    [[nodiscard]] bool would_wait_for_itself(const SharedSpecs& specs) {
        const Access access = specs->front().access;
        const auto own = find_own();
        if (own != holdings_.end() && !own->is_doubtful && excludes(*own->lock, access)) {
            refuse_deadlock(name());
        }
        for (const LockSpec& spec : *specs) {
            const HeldLock<>* const lock = own_hold(spec.name);
            if (lock != nullptr && excludes(*lock, access)) refuse_deadlock(spec.name);
            if (lock != nullptr) return true;
        }
        return false;
    }

    static bool excludes(const HeldLock<>& lock, Access access) noexcept {
        return access == Access::exclusive || lock.access() == Access::exclusive;
    }

    /// A loss frees the name, but this object belongs to its holder until that thread unlocks it. Returns
    /// whether the object is free, and leaves in `wait` the time that remains.
    [[nodiscard]] bool await_object(std::unique_lock<std::mutex>& guard, Access access, Wait& wait,
                                    Instant give_up) {
        constexpr Millis stop_check_period{10};
        const auto is_in_the_way = [access](const Holding& other) {
            return excludes(*other.lock, access) && !other.lock->is_valid();
        };
        while (std::any_of(holdings_.begin(), holdings_.end(), is_in_the_way)) {
            const Duration left = give_up - posix::now();
            if (wait.stop.stop_requested() || left <= Duration{}) return false;
            engine_->owners.unlocked.wait_for(*guard.mutex(), std::min<Duration>(left, stop_check_period));
        }
        if (give_up != never) wait.timeout = std::max(give_up - posix::now(), Duration{});
        return true;
    }

    /// A grant that is still valid proves that the holders in its way have lost their leases. Returns whether
    /// there are any.
    [[nodiscard]] bool displace_others(HeldLock<>& granted) noexcept {
        bool any = false;
        for (const Holding& other : holdings_) {
            if (!excludes(*other.lock, granted.access())) continue;
            if (granted.is_valid()) other.lock->lose();
            any = true;
        }
        return any;
    }

    void add_holding(const std::shared_ptr<HeldLock<>>& lock) {
        const Holding holding{lock, this_thread_id()};
        try {
            if (lock->depth == 0) {
                for (const LockSpec& spec : *lock->specs()) {
                    engine_->owners.holds.emplace(Owners::Key{holding.thread, spec.name}, lock.get());
                }
            }
            holdings_.push_back(holding);
        } catch (const std::bad_alloc&) {
            if (lock->depth == 0) forget_owner(holding);
            throw;
        }
        ++lock->depth;
    }

    void forget_owner(const Holding& holding) const noexcept {
        auto& holds = engine_->owners.holds;
        for (const LockSpec& spec : *holding.lock->specs()) {
            const auto [first, last] = holds.equal_range({holding.thread, spec.name});
            const auto own = std::find_if(
                first, last, [&](const auto& entry) { return entry.second == holding.lock.get(); });
            if (own != last) holds.erase(own);
        }
    }

    [[nodiscard]] Holdings::iterator find_own() const noexcept {
        const auto own = std::find_if(holdings_.rbegin(), holdings_.rend(), [](const Holding& holding) {
            return holding.thread == this_thread_id();
        });
        return own == holdings_.rend() ? holdings_.end() : std::prev(own.base());
    }

    /// This thread's, or else the only one there can be.
    [[nodiscard]] std::shared_ptr<HeldLock<>> find_current() const noexcept {
        const std::lock_guard guard{engine_->owners.mutex};
        if (const auto own = find_own(); own != holdings_.end()) return own->lock;
        return holdings_.empty() || holdings_.back().lock->access() == Access::reader ? nullptr
                                                                                      : holdings_.back().lock;
    }

    /// A guard may have been moved to this thread, so with no holding of its own it takes the last.
    [[nodiscard]] Holding take_out(Holdings::iterator chosen) noexcept {
        if (chosen == holdings_.end()) --chosen;
        Holding holding = std::move(*chosen);
        holdings_.erase(chosen);
        if (--holding.lock->depth == 0) forget_owner(holding);
        engine_->owners.unlocked.notify_all();
        return holding;
    }

    static Release release(const Holding& holding, std::unique_lock<std::mutex>& guard,
                           Confirm confirm) noexcept {
        const bool is_last = holding.lock->depth == 0;
        guard.unlock();
        if (is_last) return holding.lock->release(confirm);
        return holding.lock->held() ? Release::released : Release::lost;
    }

    /// If a thread that is no reader unlocks, there is no telling whose guard it has. So all the readers keep
    /// their leases until as many unlocks have come as there were readers.
    Release unlock_shared_mutex(std::unique_lock<std::mutex>& guard, Confirm confirm) noexcept {
        const auto own = find_own();
        Holding mine{};
        if (own != holdings_.end() || holdings_.size() == 1) {
            mine = take_out(own);
        } else {
            ++anonymous_unlocks_;
            for (Holding& holding : holdings_) {
                if (!std::exchange(holding.is_doubtful, true)) forget_owner(holding);
            }
        }
        const auto is_doubtful = [](const Holding& holding) { return holding.is_doubtful; };
        Release outcome = Release::unknown;
        if (anonymous_unlocks_ > 0 &&
            std::count_if(holdings_.begin(), holdings_.end(), is_doubtful) <= anonymous_unlocks_) {
            anonymous_unlocks_ = 0;
            // After the last release, the next holder may destroy this object.
            for (bool more = !holdings_.empty() && holdings_.front().is_doubtful; more;) {
                const Holding next = take_out(holdings_.begin());
                more = !holdings_.empty() && holdings_.front().is_doubtful;
                outcome = release(next, guard, confirm);
                guard.lock();
                more = more && !holdings_.empty() && holdings_.front().is_doubtful;
            }
        }
        return mine.lock ? release(mine, guard, confirm) : outcome;
    }

    std::shared_ptr<Engine> engine_;
    SharedSpecs specs_;
    SharedSpecs reading_;
    mutable Holdings holdings_;  ///< In the order of locking, so the doubtful ones come first.
    Primitive primitive_;
    int anonymous_unlocks_ = 0;
    std::atomic<bool> refused_for_own_name_{false};
    std::atomic<int> laps_{0};
};

}  // namespace redlock::detail
