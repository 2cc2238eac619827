// Releasing: gives up a token, be it a lease, a place in a queue, or what a lost reply may have left behind.
// A release goes on being tried, with or without a caller, until it is answered or the key must have expired.
#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <redlock/detail/lease/context.hpp>
#include <redlock/detail/lease/timing.hpp>
#include <string_view>
#include <utility>

namespace redlock::detail {

/// What the server had of a token that was given up.
enum class Found { unknown, lease, place, nothing };

class Releaser {
public:
    class Job {
    public:
        [[nodiscard]] Found found() const noexcept { return found_; }

    private:
        friend Releaser;

        /// Whether waiting longer is of no use to a caller.
        [[nodiscard]] bool settled() const noexcept {
            return over_ || found_ != Found::unknown || failures_ > 1;
        }

        SharedRequest request_;
        std::function<void()> on_nothing_;
        Instant expired_by_;
        Found found_ = Found::unknown;
        int failures_ = 0;
        bool may_have_run_ = false;
        bool over_ = false;
        Waker* waiter_ = nullptr;
        std::optional<Timer> retry_;
        std::list<std::shared_ptr<Job>>::iterator entry_;
    };

    explicit Releaser(Context& context) noexcept : context_{context} {}

    /// The key lasts at most `life` more. `on_nothing` runs if the server is known to have lost the token.
    std::shared_ptr<Job> start(const Terms& terms, std::string_view token, Millis life,
                               std::function<void()> on_nothing = {}) {
        auto job = std::make_shared<Job>();
        job->request_ = requests::release(terms, token);
        job->on_nothing_ = std::move(on_nothing);
        job->expired_by_ = Clock::now() + life + context_.command_timeout;
        job->entry_ = jobs_.insert(jobs_.end(), job);
        context_.reactor.add_duty();
        send(*job);
        return job;
    }

    /// Waits for the answer, but not through an outage.
    Found await(Job& job, Waker& waker, Instant deadline) {
        job.waiter_ = &waker;
        while (!job.settled() && Clock::now() < deadline) context_.reactor.wait(waker, deadline);
        job.waiter_ = nullptr;
        return job.found_;
    }

    /// Gives each unfinished release one last try, and waits for those.
    void drain() {
        draining_ = true;
        const Instant deadline = Clock::now() + context_.command_timeout;
        for (const std::shared_ptr<Job>& job : jobs_) {
            if (job->retry_ && job->retry_->due() != never) job->retry_->set(Instant{});
        }
        Waker waker;
        while (!jobs_.empty() && Clock::now() < deadline) {
            const std::shared_ptr<Job> job = jobs_.front();
            job->waiter_ = &waker;
            context_.reactor.wait(waker, deadline);
            job->waiter_ = nullptr;
        }
        // A server that finds its connection closed may drop what it has not run yet.
        while (context_.route && Clock::now() < std::min(deadline, context_.route->stragglers_due())) {
            context_.reactor.wait(waker, Clock::now() + Millis{1});
        }
    }

private:
    void send(Job& job) {
        context_.route->send(job.request_, [this, &job](const Result& result) { conclude(job, result); });
    }

    void conclude(Job& job, const Result& result) {
        job.may_have_run_ = job.may_have_run_ || result.repeated;
        if (result.view().is(REDIS_REPLY_INTEGER) && job.found_ == Found::unknown) read_answer(job, result);
        if (job.waiter_ != nullptr) context_.reactor.signal(*job.waiter_);

        const Instant now = Clock::now();
        if (!result.failure || !result.failure->transient() || now >= job.expired_by_ ||
            (draining_ && job.failures_ > 0) || !context_.reactor.has_background()) {
            job.over_ = true;
            context_.reactor.remove_duty();
            jobs_.erase(job.entry_);
            return;
        }
        job.may_have_run_ = job.may_have_run_ || result.fate == Fate::unknown || result.fate == Fate::voided;
        if (!job.retry_) job.retry_.emplace(context_.reactor.schedule(), [this, &job] { send(job); });
        job.retry_->set(now + jittered(retry_pause(++job.failures_)));
    }

    void read_answer(Job& job, const Result& result) {
        const long long answer = result.view().number();
        const std::string_view name = job.request_->first_key();
        if (answer == lua::handed_over) {
            context_.busy_names.add(name, Clock::now());
        } else if (answer > 0) {
            context_.busy_names.remove(name);
        }
        if (answer != 0) {
            job.found_ = answer == lua::left_queue ? Found::place : Found::lease;
        } else if (!job.may_have_run_) {
            job.found_ = Found::nothing;
            if (job.on_nothing_) job.on_nothing_();
        }
    }

    Context& context_;
    std::list<std::shared_ptr<Job>> jobs_;
    bool draining_ = false;
};

}  // namespace redlock::detail
