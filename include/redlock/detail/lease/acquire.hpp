// Gets leases on one name or on many: first the turn among this client's threads, then the server's grant.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <redlock/detail/lease/engine.hpp>
#include <redlock/detail/lease/lease.hpp>
#include <span>
#include <utility>

namespace redlock::detail {

/// One thread's attempt at one name.
class Attempt {
public:
    Attempt(Engine& engine, const SharedTerms& terms, Caller& caller)
        : engine_{engine}, terms_{terms}, caller_{caller} {}

    /// Sends the first request, unless another thread of this client is ahead.
    [[nodiscard]] bool begin(const Wait& wait) {
        if (!try_turn()) return false;
        claim_.emplace(engine_, engine_.releaser, *terms_, caller_).send(wait);
        return true;
    }

    /// Null if the wait ends first. Throws a Failure.
    [[nodiscard]] std::shared_ptr<Lease> finish(const Wait& wait) {
        while (!claim_ && !try_turn()) {
            LocalQueue::Outcome outcome = engine_.local_queue.await_turn(*terms_, caller_, wait);
            if (outcome.turn) {
                turn_ = std::move(outcome.turn);
                if (!terms_->options.fair) let_others_in(wait);
                break;
            }
            if (!outcome.lease) return nullptr;
            if (outcome.lease->held()) {
                engine_.local_queue.accept_gift(terms_->name);
                return std::move(outcome.lease);
            }
            outcome.lease->release(engine_.releaser);
        }
        return ask_server(claim_ ? *claim_ : claim_.emplace(engine_, engine_.releaser, *terms_, caller_),
                          wait);
    }

private:
    /// Sharers need no turn, since each has a lease of its own.
    [[nodiscard]] bool try_turn() {
        if (terms_->access != Access::alone) return true;
        turn_ = engine_.local_queue.try_turn(terms_);
        return static_cast<bool>(turn_);
    }

    /// With no queue on the server, other clients can only get a lock that stays free for a moment.
    void let_others_in(const Wait& wait) {
        const Instant until = std::min(wait.give_up, Clock::now() + jittered(Millis{1} + engine_.round_trip));
        while (!wait.cancelled() && Clock::now() < until) engine_.reactor.sleep(caller_.waker, until);
    }

    [[nodiscard]] std::shared_ptr<Lease> ask_server(Claim& claim, const Wait& wait) {
        if (const Outage* const outage = turn_.known_outage()) claim.continue_outage(*outage);
        while (!claim.ask(wait)) {
            if (!wait.cancelled() && !claim.doubts_outage()) turn_.share_news(claim.outage());
            if (claim.pause(wait)) continue;
            claim.leave(wait);
            return nullptr;
        }
        if (terms_->access == Access::reader) turn_ = engine_.local_queue.add_reader(terms_);
        auto lease = std::make_shared<Lease>(engine_, terms_, claim.take(), std::move(turn_));
        lease->turn().won(lease);
        return lease;
    }

    Engine& engine_;
    const SharedTerms& terms_;
    Caller& caller_;
    LocalQueue::Turn turn_;
    std::optional<Claim> claim_;
};

/// Collects a lease on each of some names, or none. It waits only for a name that sorts after all that it
/// holds, so that it cannot deadlock, and takes all the names that are free in one round trip.
class Collector {
public:
    /// `names` is sorted.
    Collector(Engine& engine, std::span<const SharedTerms> names, Caller& caller)
        : engine_{engine}, names_{names}, caller_{caller} {}
    Collector(const Collector&) = delete;
    Collector& operator=(const Collector&) = delete;
    ~Collector() { give_back(); }

    /// Empty if the wait ends first. Throws a Failure.
    [[nodiscard]] Leases collect(const Wait& wait) {
        for (std::size_t reach = names_.size();;) {
            const std::size_t before = leases_.size();
            const std::span<const SharedTerms> rest = names_.subspan(before);
            if (rest.size() > 1) sweep(rest.first(std::min(reach, rest.size())), wait);
            // Reaching only twice as far as last time keeps the work linear under contention.
            reach = 2 * (leases_.size() - before + 1);
            if (leases_.size() < names_.size() &&
                !add(Attempt{engine_, names_[leases_.size()], caller_}.finish(wait))) {
                await_give_back(wait);
                return {};
            }
            if (leases_.size() < names_.size()) continue;
            if (all_usable()) return std::move(leases_);
            give_back();
            reach = names_.size();
        }
    }

private:
    bool add(std::shared_ptr<Lease> lease) {
        if (!lease) return false;
        leases_.push_back(std::move(lease));
        return true;
    }

    /// Tries all of `names` at once, and keeps those before the first that it does not get.
    void sweep(std::span<const SharedTerms> names, const Wait& wait) {
        Wait at_once = wait;
        at_once.give_up = {};
        std::list<Attempt> attempts;
        for (const SharedTerms& terms : names) {
            if (attempts.emplace_back(engine_, terms, caller_).begin(at_once)) continue;
            attempts.pop_back();
            break;
        }
        try {
            while (!attempts.empty() && add(attempts.front().finish(at_once))) attempts.pop_front();
        } catch (const Failure& failure) {
            if (!failure.transient()) throw;
        }
    }

    /// A lease may have been lost, or a fixed one used up, during the wait for a later name.
    [[nodiscard]] bool all_usable() const {
        const Instant now = Clock::now();
        return std::all_of(leases_.begin(), leases_.end(), [&](const std::shared_ptr<Lease>& lease) {
            const Options& options = lease->terms().options;
            const bool aged = !options.auto_renew && lease->end() + options.ttl / 2 < leases_.back()->end();
            return !aged && now < lease->end() && lease->held();
        });
    }

    std::shared_ptr<Releaser::Job> give_back() {
        std::shared_ptr<Releaser::Job> last;
        for (const std::shared_ptr<Lease>& lease : std::exchange(leases_, {})) {
            last = lease->release(engine_.releaser);
        }
        return last;
    }

    void await_give_back(const Wait& wait) {
        const auto last = give_back();
        if (last && !wait.cancelled()) engine_.releaser.await(*last, caller_.waker, wait.cutoff);
    }

    Engine& engine_;
    std::span<const SharedTerms> names_;
    Caller& caller_;
    Leases leases_;
};

}  // namespace redlock::detail
