// One round of the same questions to several servers, of which some may be dead.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <redlock/detail/wire/link.hpp>
#include <utility>
#include <vector>

namespace redlock::detail {

/// What one server made of the questions: a result for each, in their order.
struct Response {
    Address from;
    std::vector<Result> results;

    [[nodiscard]] ReplyView operator[](std::size_t question) const noexcept {
        return results[question].view();
    }
};

using Responses = std::vector<Response>;

class Survey {
public:
    /// A patience for surveys that requests are waiting on.
    static constexpr Millis brief{1500};

    struct Plan {
        std::vector<Link*> servers;  ///< Each must last while it owes an answer.
        std::vector<Words> questions;
        Duration patience;  ///< The same as the grace, for a survey that does not have enough yet.
        std::function<bool(const Responses&)> enough;
        /// Runs outside every link's completions. It may start the next survey.
        std::function<void(const Responses&)> conclude;
    };

    /// `grace` is how long a server may be silent before a survey that has enough goes on without it.
    explicit Survey(Environment& environment, Millis grace = Millis{400})
        : environment_{environment}, grace_{grace} {}

    [[nodiscard]] bool running() const noexcept { return state_ != nullptr; }

    /// Replaces the survey that is running, if any.
    void start(Plan plan) {
        state_ =
            std::make_shared<State>(State{plan.patience, std::move(plan.enough), std::move(plan.conclude)});
        timer_.soon();
        state_->responses.reserve(plan.servers.size());
        state_->awaited.reserve(plan.servers.size());
        for (Link* server : plan.servers) {
            // Questions must not pile up on a server that has not answered the last ones.
            if (server->unanswered() == 0 || silence_of(*server) < grace_) ask(*server, plan.questions);
        }
    }

private:
    struct State {
        Duration patience;
        std::function<bool(const Responses&)> enough;
        std::function<void(const Responses&)> conclude;
        std::vector<const Link*> awaited{};
        Responses responses{};
    };

    /// It does not reach the grace while the server is excused.
    [[nodiscard]] Duration silence_of(const Link& server) const noexcept {
        const Instant now = environment_.now();
        const Duration silence = now - std::min(server.silence().since(), now);
        const Duration excused_for = server.silence().excused_until() - now;
        return excused_for > Duration{} ? std::min<Duration>(silence, grace_ - excused_for) : silence;
    }

    /// The completions allocate nothing, so that every server that was asked is accounted for.
    void ask(Link& server, const std::vector<Words>& questions) {
        const auto response = std::make_shared<Response>(Response{server.address(), {}});
        response->results.reserve(questions.size());
        for (const Words& question : questions) {
            server.send(question, [this, asker = std::weak_ptr{state_}, response, &server,
                                   count = questions.size()](Result result) {
                response->results.push_back(std::move(result));
                const std::shared_ptr<State> state = asker.lock();
                if (!state || response->results.size() < count) return;
                state->responses.push_back(std::move(*response));
                std::erase(state->awaited, &server);
                timer_.soon();
            });
        }
        state_->awaited.push_back(&server);
    }

    /// A server that is slow, but keeps answering, is waited for.
    void advance() {
        if (!state_) return;
        Duration silence = Duration::max();
        for (const Link* server : state_->awaited) silence = std::min(silence, silence_of(*server));
        if (silence < grace_) return timer_.set(environment_.now() + (grace_ - silence));
        if (silence < state_->patience && !state_->enough(state_->responses)) {
            return timer_.set(environment_.now() + (state_->patience - silence));
        }
        timer_.cancel();
        const std::shared_ptr<State> ended = std::exchange(state_, nullptr);
        ended->conclude(ended->responses);
    }

    Environment& environment_;
    Duration grace_;
    std::shared_ptr<State> state_;
    Timer timer_{environment_.schedule, [this] { advance(); }};
};

}  // namespace redlock::detail
