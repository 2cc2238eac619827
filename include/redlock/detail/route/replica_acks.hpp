// Holds a server's answers back until its replicas have what they speak of.
//
// WAIT covers every earlier write on its own connection and blocks that connection, so one is in flight at a
// time. Replies come in order, so a WAIT that is unanswered when a reply arrives was sent after that request.
#pragma once

#include <algorithm>
#include <optional>
#include <redlock/detail/route/server_error.hpp>
#include <redlock/detail/wire/link.hpp>
#include <string>
#include <utility>
#include <vector>

namespace redlock::detail {

class ReplicaAcks {
public:
    /// It waits for the `promotable` replicas, whose number may change, unless ClientOptions::replicas is
    /// set.
    ReplicaAcks(Link& link, const ClientOptions& options, const int& promotable)
        : link_{link},
          promotable_{promotable},
          fixed_{options.replicas},
          timeout_{std::to_string(std::max(options.command_timeout / 8, Millis{1}).count())} {}

    /// Call it after sending a request, so that the acknowledgement costs no round trip of its own.
    void cover() {
        if (required() == 0) return;
        uncovered_ = true;
        ask();
    }

    /// Passes a reply on once it counts, or as voided if it does not.
    void confirm(Result result, Completion done) {
        if (required() == 0) return done(std::move(result));
        result.replicated = true;
        unconfirmed_.push_back({std::move(result), std::move(done)});
        ask();
    }

private:
    struct Unconfirmed {
        Result result;
        Completion done;
    };

    [[nodiscard]] int required() const noexcept { return fixed_.value_or(promotable_); }

    void ask() {
        if (std::exchange(asking_, true)) return;
        uncovered_ = false;
        link_.send({"WAIT", std::to_string(required()), timeout_},
                   [this, asked = required()](const Result& answer) { conclude(answer, asked); });
    }

    void conclude(const Result& answer, int asked) {
        asking_ = false;
        // At once, since Valkey 9 can sit on requests that queued behind a WAIT until more bytes arrive.
        if (uncovered_ && !answer.failure) ask();
        std::optional<Failure> failure = failure_in(answer, link_.address());
        const long long acknowledged = answer.view().number();
        if (!failure && acknowledged < required()) {
            if (asked < required()) return ask();
            failure =
                outage(concat({"only ", std::to_string(acknowledged), " of ", std::to_string(required()),
                               " replicas acknowledged the write; check them"}))
                    .at(link_.address().text());
        }
        for (Unconfirmed& each : std::exchange(unconfirmed_, {})) {
            if (failure) each.result.fate = Fate::voided;
            each.result.failure = failure;
            each.done(std::move(each.result));
        }
    }

    Link& link_;
    const int& promotable_;
    std::optional<int> fixed_;
    std::string timeout_;
    bool asking_ = false;
    bool uncovered_ = false;  ///< A request has been sent since the last WAIT.
    std::vector<Unconfirmed> unconfirmed_;
};

}  // namespace redlock::detail
