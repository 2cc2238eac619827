// Acquiring: one token's way from the first request, through the server's queue, to a grant.
//
// A place in the queue is a lease, and a hand-over passes on what is left of it. So a waiter that is told of
// a hand-over counts from its last acknowledged refresh, and needs no further request.
#pragma once

#include <algorithm>
#include <optional>
#include <redlock/detail/lease/releaser.hpp>
#include <redlock/detail/lease/wait.hpp>
#include <redlock/detail/wire/pending.hpp>
#include <string>
#include <utility>

namespace redlock::detail {

struct Grant {
    std::string token;
    Instant asked;  ///< The server has promised the TTL from some time after this.
};

/// Call ask() and pause() in turn until ask() wins or pause() gives up. Both throw a Failure when waiting is
/// of no use. Whatever the claim leaves on the server is cleaned up.
class Claim final : private TokenOwner {
public:
    Claim(Context& context, Releaser& releaser, const Terms& terms, Caller& caller)
        : context_{context}, releaser_{releaser}, terms_{terms}, caller_{caller} {
        mint_token();
        stage_ = terms.access == Access::listen || context.busy_names.contains(terms.name, caller.began)
                     ? Stage::outside
                     : Stage::hopeful;
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() override { abandon(); }

    [[nodiscard]] bool placed() const noexcept { return stage_ == Stage::placed; }
    [[nodiscard]] const std::optional<Outage>& outage() const noexcept { return outage_; }

    /// A first failure is most often a connection that closed while idle, and the retry is due at once.
    [[nodiscard]] bool doubts_outage() const noexcept { return failures_ == 1; }

    /// Counts an outage that the caller has already sat through behind another thread.
    void continue_outage(const Outage& outage) {
        outage_ = {outage.last, std::max(caller_.began, outage.since)};
    }

    /// Sends the next request ahead of ask(), so that several claims can share a round trip.
    void send(const Wait& wait) {
        asked_ = Clock::now();
        handed_over_ = false;
        had_traces_ = std::exchange(has_traces_, true);
        request_ = next_request(wait);
        context_.route->send(request_, pending_.emplace(context_.reactor, caller_.waker).completion());
    }

    /// Whether the lock is won, or the listener notified.
    [[nodiscard]] bool ask(const Wait& wait) {
        if (believes_hand_over()) return true;
        if (!pending_ && next_step(wait) == Step::join) await_mailbox(wait);
        // On a lane, the request could overtake an unconfirmed release, and could not be cut short.
        if (!pending_ && stage_ == Stage::hopeful && terms_.options.confirm_unlock &&
            wait.kind != Wait::Kind::limited) {
            context_.offer_lane(wait.cutoff, [&] { send(wait); });
        } else if (!pending_) {
            send(wait);
        }
        const Instant cutoff =
            outage_ ? std::min(wait.cutoff, std::max(asked_, outage_end()) + request_grace) : wait.cutoff;
        for (;; context_.reactor.wait(caller_.waker, cutoff)) {
            if (const std::optional<Result> result = pending_->take()) {
                pending_.reset();
                return judge(*result);
            }
            if (believes_hand_over()) return true;
            if (wait.cancelled()) return false;
            if (Clock::now() < cutoff) continue;
            if (outage_) throw Failure{outage_->last};
            if (seen_busy_ && asked_ >= wait.give_up) return false;
            throw context_.silence(terms_.name);
        }
    }

    /// Waits until asking again is due. False if the caller's wait is over.
    [[nodiscard]] bool pause(const Wait& wait) {
        if (believes_hand_over()) return true;
        if (wait.cancelled() || pending_) return false;
        if (std::exchange(follow_up_, false) && Clock::now() < wait.cutoff) return true;
        for (;; context_.reactor.wait(caller_.waker, std::min(ask_at_, wait.give_up))) {
            if (wait.cancelled()) return false;
            if (handed_over_) return true;
            const Instant now = Clock::now();
            if (outage_ && now >= std::min(wait.give_up, outage_end())) throw Failure{outage_->last};
            if (now >= wait.give_up) return false;
            if (now >= ask_at_ || (placed() && !outage_ && current_mailbox() != mailbox_)) return true;
        }
    }

    /// After ask() has won.
    [[nodiscard]] Grant take() {
        context_.claims.erase(token_);
        has_traces_ = false;
        return {std::move(token_), counts_from_};
    }

    /// After pause() has given up: leaves the queue, and waits briefly for that to be done.
    Found leave(const Wait& wait) {
        constexpr Millis cancelled_grace{20};
        const auto job = abandon();
        if (!job) return Found::unknown;
        const Instant deadline = wait.cancelled() ? Clock::now() + cancelled_grace : wait.cutoff;
        return releaser_.await(*job, caller_.waker, std::min(deadline, Clock::now() + request_grace));
    }

private:
    enum class Stage {
        hopeful,  ///< The lock is probably free.
        outside,  ///< No place in the queue is known to exist.
        placed,
    };

    void on_hand_over() override {
        handed_over_ = true;
        context_.reactor.signal(caller_.waker);
    }

    void on_mailbox_change() override { context_.reactor.signal(caller_.waker); }

    void verify_by(Instant when) override {
        if (!outage_) ask_at_ = std::min(ask_at_, when);
        context_.reactor.signal(caller_.waker);
    }

    [[nodiscard]] Step next_step(const Wait& wait) const {
        if (placed()) return Step::refresh;
        const bool waits = terms_.access == Access::listen || Clock::now() < wait.give_up;
        return stage_ == Stage::outside && waits ? Step::join : Step::just_try;
    }

    [[nodiscard]] SharedRequest next_request(const Wait& wait) {
        if (stage_ == Stage::hopeful && terms_.access == Access::alone) {
            return requests::set_if_free(terms_, token_);
        }
        const Step step = next_step(wait);
        mailbox_ = step == Step::just_try ? Mailbox{} : current_mailbox();
        return requests::acquire(terms_, token_, step, mailbox_);
    }

    [[nodiscard]] Mailbox current_mailbox() const {
        return terms_.options.fair ? context_.route->mailbox(terms_.name).value_or(Mailbox{}) : Mailbox{};
    }

    /// Only a subscribed waiter is known to be dead when it dies, so a new subscription is worth a moment.
    void await_mailbox(const Wait& wait) {
        const Instant deadline = std::min(wait.give_up, Clock::now() + Millis{100});
        while (terms_.options.fair && !outage_ && !context_.route->mailbox(terms_.name) &&
               !wait.cancelled() && Clock::now() < deadline) {
            context_.reactor.wait(caller_.waker, deadline);
        }
    }

    /// If not, a hand-over is only a reason to ask, which renews the lease.
    [[nodiscard]] bool believes_hand_over() const {
        if (!handed_over_ || terms_.access == Access::listen) return handed_over_;
        return placed() && trusts_messages_ && terms_.options.auto_renew &&
               Clock::now() < counts_from_ + terms_.options.ttl / 2;
    }

    [[nodiscard]] bool judge(const Result& result) {
        const Stage stage = stage_;
        if (stage == Stage::hopeful) stage_ = Stage::outside;
        if (result.fate == Fate::voided && (result.view().affirms() || !terms_.options.fair)) start_over();
        if (result.failure) {
            if (result.fate == Fate::never_sent) has_traces_ = had_traces_;
            return fail(*result.failure);
        }

        const Instant now = Clock::now();
        context_.round_trip +=
            (now - asked_ - context_.round_trip) / (context_.round_trip == Duration{} ? 1 : 8);
        // Holders from before a restart get one TTL to finish.
        const Instant opens =
            result.server_restarted ? result.server_started + terms_.options.ttl : Instant{};
        if (result.view().affirms()) return accept(opens, now);

        outage_.reset();
        failures_ = 0;
        const long long answer = result.view().is(REDIS_REPLY_INTEGER) ? result.view().number() : lua::busy;
        if (answer == lua::place_gone) {
            if (terms_.access == Access::listen) return true;
            has_traces_ = false;
            start_over();  // Under the old token, a delayed hand-over would be believed.
            follow_up_ = true;
            return false;
        }

        seen_busy_ = true;
        context_.busy_names.add(terms_.name, now);
        // After SET, to join the queue and to learn if the key is a lock at all. After a split vote, because
        // what stood in the way is most often a rival's request that is being rolled back.
        follow_up_ = stage == Stage::hopeful || (result.split && ++splits_ <= 4);
        Duration pause = never - now;
        if (answer == lua::busy) {
            has_traces_ = had_traces_ && has_traces_;
        } else {
            stage_ = Stage::placed;
            counts_from_ = asked_;
            trusts_messages_ = trusts_messages_ && !result.replicated && asked_ >= opens;
            pause = std::min(Millis{-answer}, terms_.options.ttl / 3);
        }
        if (answer == lua::busy || mailbox_.channel.empty()) {
            pause = std::min(pause, jittered(poll_pause(now - caller_.began)));
        }
        ask_at_ = now + pause;
        return false;
    }

    [[nodiscard]] bool accept(Instant opens, Instant now) {
        counts_from_ = asked_;
        if (asked_ >= opens && now < lease_end(asked_, terms_.options.ttl)) return true;
        start_over();
        const std::string server = context_.route->server(terms_.name);
        if (asked_ >= opens) {
            return fail(detail::outage("the lease ended before its grant arrived; raise the ttl").at(server));
        }
        const std::string wait =
            concat({"it has restarted, and grants nothing for another ", in_millis(opens - now),
                    " so that earlier holders can finish; try again then"});
        outage_ = {detail::outage(wait).at(server), opens};
        ask_at_ = opens;
        return false;
    }

    [[nodiscard]] bool fail(const Failure& failure) {
        if (!failure.transient()) throw Failure{failure};
        outage_ = {failure, outage_ ? outage_->since : asked_};
        // A join that ran unseen may have been granted, and have expired, before the join that was
        // acknowledged.
        trusts_messages_ = trusts_messages_ && !has_traces_;
        follow_up_ = ++failures_ == 1;
        ask_at_ = Clock::now() + jittered(retry_pause(failures_));
        return false;
    }

    [[nodiscard]] Instant outage_end() const noexcept {
        return outage_ ? outage_->since + context_.outage_timeout : never;
    }

    void mint_token() {
        token_ = context_.tokens.next(terms_.options);
        context_.claims.emplace(token_, static_cast<TokenOwner*>(this));
    }

    std::shared_ptr<Releaser::Job> abandon() {
        if (request_) request_->withdrawn = true;  // A quorum, too, may still have it under way.
        context_.claims.erase(token_);
        if (!std::exchange(has_traces_, false)) return nullptr;
        return releaser_.start(terms_, token_, terms_.options.ttl);
    }

    /// A token that was given up is never used again: its release may still be on its way.
    void start_over() {
        abandon();
        mint_token();
        stage_ = Stage::outside;
        handed_over_ = false;
        trusts_messages_ = true;
    }

    Context& context_;
    Releaser& releaser_;
    const Terms& terms_;
    Caller& caller_;
    std::string token_;
    Stage stage_;
    Mailbox mailbox_;
    SharedRequest request_;
    std::optional<Pending> pending_;
    Instant asked_{};
    Instant counts_from_{};
    Instant ask_at_{};
    bool follow_up_ = false;   ///< The next request goes at once, even if the wait is over.
    bool has_traces_ = false;  ///< The server may have something under the token.
    bool had_traces_ = false;  ///< The same, before the last request.
    bool seen_busy_ = false;
    bool handed_over_ = false;
    bool trusts_messages_ = true;
    int failures_ = 0;
    int splits_ = 0;
    std::optional<Outage> outage_;
};

}  // namespace redlock::detail
