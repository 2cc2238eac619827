// One request to all the servers of a quorum, which ends as soon as their answers decide it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <redlock/detail/route/node.hpp>
#include <redlock/detail/route/tally.hpp>
#include <string>
#include <utility>
#include <vector>

namespace redlock::detail {

/// How long a server may be silent before a decision stops waiting for it.
inline constexpr Millis straggler_grace{50};

using Nodes = std::vector<std::unique_ptr<Node>>;

class QuorumCall {
public:
    QuorumCall(Environment& environment, const Nodes& nodes, SharedRequest request, Completion done)
        : environment_{environment},
          nodes_{nodes},
          request_{std::move(request)},
          done_{std::move(done)},
          tally_{nodes.size()},
          votes_(nodes.size()),
          grace_{environment.schedule, [this] { decide(); }} {}

    void count(std::size_t voter, Result result) {
        const Vote vote = vote_of(voter, result);
        votes_[voter] = vote;
        if (!done_) return restore(voter);
        tally_.add(vote);
        if (vote == Vote::failed) {
            if (!failure_ || failure_->transient()) failure_ = result.failure;
        } else if (vote == Vote::no) {
            refusal_ = std::move(result.reply);
        } else if (!consent_ || result.view().number() > ReplyView{consent_}.number()) {
            consent_ = std::move(result.reply);  // The greatest answer stands for all, as a fence needs.
        }
        decide();
    }

private:
    /// Gives `result` a failure if its yes must not count.
    [[nodiscard]] Vote vote_of(std::size_t voter, Result& result) const {
        if (result.failure) return Vote::failed;
        if (!result.view().affirms()) return Vote::no;
        const Millis ttl = request_->grants;
        if (ttl == Millis::zero()) return Vote::yes;
        if (opened_ < pause_end(result.pause_from, ttl)) {
            result.failure =
                outage("it has restarted, and has no vote until earlier holders have had time to end")
                    .at(nodes_[voter]->address().text());
            return Vote::failed;
        }
        return opened_ < result.server_started + ttl ? Vote::young_yes : Vote::yes;
    }

    void decide() {
        const Verdict verdict = tally_.verdict();
        if (verdict == Verdict::open || !done_) return;
        if (verdict == Verdict::leaning) {
            const Instant until = grace_end();
            if (environment_.now() < until) return grace_.set(until);
        }
        grace_.cancel();
        const Completion done = std::exchange(done_, nullptr);
        for (std::size_t voter = 0; voter < nodes_.size(); ++voter) restore(voter);
        done(result_of(verdict));
    }

    /// Puts the lease back on a server that lacks it, once a majority has affirmed it without that server.
    void restore(std::size_t voter) const {
        const SharedRequest& restore = request_->restore;
        if (!restore || restore->withdrawn) return;
        if (votes_[voter] == Vote::no && tally_.verdict() == Verdict::yes) {
            // It is withdrawn along with the renewal, which must therefore last as long.
            nodes_[voter]->send(restore, [renewal = request_](const Result&) {});
        }
    }

    /// A server that has long been silent costs no time.
    [[nodiscard]] Instant grace_end() const {
        Instant latest{};
        for (std::size_t voter = 0; voter < nodes_.size(); ++voter) {
            if (votes_[voter]) continue;
            latest = std::max(latest,
                              std::min(nodes_[voter]->link().silence().since(), opened_) + straggler_grace);
        }
        return latest;
    }

    [[nodiscard]] Result result_of(Verdict verdict) {
        const bool is_grant = request_->grants > Millis::zero();
        if (verdict == Verdict::yes) return {.fate = Fate::answered, .reply = std::move(consent_)};
        if (verdict == Verdict::no || (is_grant && verdict != Verdict::failed)) {
            const bool partly_taken = is_grant && !tally_.all_said_no();
            return {.fate = partly_taken ? Fate::voided : Fate::answered,
                    .reply = std::move(refusal_),
                    .split = verdict != Verdict::no};
        }
        return Result::failed(is_grant ? Fate::voided : Fate::unknown, explain(verdict));
    }

    [[nodiscard]] Failure explain(Verdict verdict) const {
        std::string text = concat({"a quorum of ", std::to_string(nodes_.size()), ": no majority"});
        const bool enough_answered = tally_.answered() >= tally_.majority();
        if (verdict != Verdict::failed) {
            text += " agrees";
        } else if (enough_answered) {
            text += ", since a server that started within the TTL counts only when all agree";
        } else {
            text += " answers";
        }
        if (!failure_) return outage(text);
        const bool futile = !enough_answered && !failure_->transient();
        return {futile ? failure_->code() : Errc::unreachable, futile ? Retry::is_futile : Retry::may_help,
                concat({text, "; ", failure_->what()})};
    }

    Environment& environment_;
    const Nodes& nodes_;
    SharedRequest request_;
    Completion done_;
    Instant opened_ = environment_.now();
    Tally tally_;
    std::vector<std::optional<Vote>> votes_;
    Reply consent_;
    Reply refusal_;
    std::optional<Failure> failure_;
    Timer grace_;
};

}  // namespace redlock::detail
