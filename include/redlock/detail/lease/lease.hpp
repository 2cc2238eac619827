// Renewing and losing: a granted token, from its grant until it is released or its time runs out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <redlock/detail/lease/claim.hpp>
#include <redlock/detail/lease/local_queue.hpp>
#include <redlock/detail/lease/releaser.hpp>
#include <stop_token>
#include <string>
#include <utility>

namespace redlock::detail {

/// What belongs to one thread's hold, and starts afresh when the lease is passed to the next.
struct Acquisition {
    Instant since{};
    std::stop_source loss{std::nostopstate};  ///< Made on request.
    std::uint64_t fence = 0;                  ///< Minted on request.
    int depth = 1;
    bool recursive = false;
};

/// Every member needs the reactor locked. It must be released before it is destroyed.
class Lease final : private TokenOwner, public std::enable_shared_from_this<Lease> {
public:
    Lease(Context& context, SharedTerms terms, Grant grant, LocalQueue::Turn turn)
        : context_{context},
          terms_{std::move(terms)},
          token_{std::move(grant.token)},
          turn_{std::move(turn)},
          longest_ttl_{terms_->options.ttl} {
        context_.leases.emplace(token_, static_cast<TokenOwner*>(this));
        context_.reactor.add_duty();
        prolong(grant.asked, terms_->options.ttl);
    }

    [[nodiscard]] const Terms& terms() const noexcept { return *terms_; }
    [[nodiscard]] const std::string& token() const noexcept { return token_; }
    [[nodiscard]] Instant end() const noexcept { return std::min(end_, hold_limit()); }
    [[nodiscard]] LocalQueue::Turn& turn() noexcept { return turn_; }
    [[nodiscard]] Acquisition& acquisition() noexcept { return acquisition_; }

    void begin_acquisition(Instant now) {
        acquisition_ = {.since = now};
        if (hold_limit() != never) set_timer();
    }

    /// Once false, it stays false.
    [[nodiscard]] bool held() {
        if (active_ && Clock::now() >= end()) {
            if (hold_limit() < end_) {
                lose("it was held for longer than max_hold");
            } else {
                lose(terms_->options.auto_renew ? "it could not be renewed in time" : "its ttl ran out");
            }
        }
        return active_;
    }

    /// The key is left to expire, so that no rival can be granted it before the holder has been told.
    void lose(std::string_view why) {
        if (!active_) return;
        retire();
        report_loss(why);
    }

    void lose_to_server() { lose(gone); }

    /// Takes the answer to a renewal for `ttl` that was sent after `asked`.
    void record_renewal(const Result& result, Instant asked, Millis ttl) {
        if (!held() || result.failure) return;
        if (!result.view().affirms()) return lose_to_server();
        prolong(asked, ttl);
    }

    /// The key may come to last `ttl`, or a late request may yet act under the token: it is not to be passed
    /// on.
    void keep_private(Millis ttl = {}) noexcept {
        private_ = true;
        longest_ttl_ = std::max(longest_ttl_, ttl);
    }

    /// Hands the lease to the next thread of this client, with no request, if it can.
    [[nodiscard]] bool pass_on() {
        const Options& options = terms_->options;
        const bool passable =
            !private_ && options.auto_renew && options.max_hold == Millis::zero() && failures_ == 0;
        if (!passable || !turn_.pass_on(options)) return false;
        acquisition_ = {};
        return true;
    }

    /// A lost lease is released too, since its key may still be there.
    std::shared_ptr<Releaser::Job> release(Releaser& releaser) {
        if (!held()) return releaser.start(*terms_, token_, longest_ttl_);
        retire();
        return releaser.start(*terms_, token_, longest_ttl_,
                              [self = shared_from_this()] { self->report_loss(gone); });
    }

private:
    static constexpr std::string_view gone =
        "the server no longer has it (deleted, broken, or lost in a restart)";

    [[nodiscard]] Instant hold_limit() const noexcept {
        const Millis max_hold = terms_->options.max_hold;
        return max_hold == Millis::zero() || acquisition_.since == Instant{} ? never
                                                                             : acquisition_.since + max_hold;
    }

    void verify_by(Instant when) override {
        renew_at_ = std::min(renew_at_, when);
        set_timer();
    }

    void prolong(Instant asked, Millis ttl) {
        end_ = std::max(end_, lease_end(asked, ttl));
        renew_at_ = terms_->options.auto_renew ? renewal_time(end_, terms_->options.ttl) : never;
        failures_ = 0;
        set_timer();
    }

    void set_timer() { timer_.set(std::min(end(), renewing_ ? never : renew_at_)); }

    void on_timer() {
        if (!held()) return;
        if (!renewing_ && Clock::now() >= renew_at_) renew();
        set_timer();
    }

    /// A fixed lease is only verified, by a renewal too short to add anything.
    void renew() {
        const Millis ttl = terms_->options.auto_renew ? terms_->options.ttl : Millis{1};
        renewing_ = true;
        context_.route->send(requests::renew(*terms_, token_, ttl),
                             [self = shared_from_this(), asked = Clock::now(), ttl](const Result& result) {
                                 self->renewing_ = false;
                                 self->record_renewal(result, asked, ttl);
                                 if (self->active_ && result.failure) self->retry_renewal(*result.failure);
                             });
    }

    void retry_renewal(const Failure& failure) {
        const Instant now = Clock::now();
        renew_at_ = now + renewal_retry_pause(++failures_, end() - now);
        set_timer();
        if (context_.reporter.listening()) {
            context_.reporter.post(event(Event::Kind::renewal_failed, end() - now, failure.what()));
        }
    }

    void retire() noexcept {
        active_ = false;
        timer_.cancel();
        turn_.end();
        context_.leases.erase(token_);
        context_.reactor.remove_duty();
    }

    void report_loss(std::string_view why) {
        if (acquisition_.since == Instant{}) return;  // Nobody was told that it was held.
        if (acquisition_.loss.stop_possible()) context_.reporter.signal(acquisition_.loss);
        Event loss = event(Event::Kind::lost, Clock::now() - acquisition_.since, why);
        if (context_.reactor.has_background()) {
            context_.reporter.post(std::move(loss));
        } else {
            context_.reporter.tell(loss);  // Only the line on stderr: a borrowed context has no handler.
        }
    }

    [[nodiscard]] Event event(Event::Kind kind, Duration duration, std::string_view detail) const {
        return {kind, terms_->name, context_.route->server(terms_->name), duration, std::string{detail}};
    }

    Context& context_;
    SharedTerms terms_;
    std::string token_;
    LocalQueue::Turn turn_;
    Acquisition acquisition_;
    Millis longest_ttl_;
    Instant end_{};
    Instant renew_at_ = never;
    int failures_ = 0;
    bool active_ = true;
    bool renewing_ = false;
    bool private_ = false;
    Timer timer_{context_.reactor.schedule(), [this] { on_timer(); }};
};

using Leases = std::vector<std::shared_ptr<Lease>>;

}  // namespace redlock::detail
