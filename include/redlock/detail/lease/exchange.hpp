// The base of the procedures that send a round of requests, and ride out an outage until all are answered.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <redlock/detail/lease/procedure.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

/// Whether a request whose outcome is unknown may be sent again.
enum class Resend { safe, unsafe };

class Exchange : public Procedure {
protected:
    Exchange(Context& context, Resend resend) noexcept : Procedure{context}, resend_{resend} {}

    /// Sends the requests numbered from 0 to `count`, and stops retrying them at `give_up`.
    void ask(std::size_t count, Instant give_up) {
        questions_ = std::vector<Question>(count);
        unanswered_ = count;
        give_up_ = give_up;
        for (Question& question : questions_) {
            question.exchange = this;
            context().dispatcher.send(question);
        }
    }

    [[nodiscard]] virtual std::string_view name(std::size_t index) const noexcept = 0;
    [[nodiscard]] virtual Request make_request(std::size_t index) = 0;
    [[nodiscard]] virtual std::optional<BatchItem> batch_item(std::size_t /*index*/) noexcept {
        return std::nullopt;
    }
    /// Takes an answer that is no failure.
    virtual void take(std::size_t index, const Answer& answer) = 0;
    /// Every request is answered. It asks again, or finishes.
    virtual void conclude() = 0;
    /// The round has failed for good. It throws, or finishes.
    virtual void give_up(const Failure& failure, bool /*may_have_run*/) { throw Failure{failure}; }

    void advance() override {
        while (!done() && unanswered_ == 0) conclude();
        if (done()) return;
        const Instant now = context().now();
        const bool in_flight =
            (now >= give_up_ || cancelled()) &&
            std::ranges::any_of(questions_, [](const Question& question) { return question.in_flight(); });
        if (cancelled()) return give_up(outage("this client: the call was cancelled"), in_flight);
        if (now < give_up_) return timer().set(give_up_);
        // Only its answer can say whether a request that is never resent has run.
        if (in_flight && resend_ == Resend::unsafe) return;
        if (in_flight && now < give_up_ + request_grace) return timer().set(give_up_ + request_grace);
        give_up(failure_.value_or(context().silence(name(0))), in_flight);
    }

    void clean_up() noexcept override {
        for (Question& question : questions_) question.withdraw();
    }

private:
    struct Question final : Call {
        [[nodiscard]] std::size_t index() const noexcept {
            return static_cast<std::size_t>(this - exchange->questions_.data());
        }

        [[nodiscard]] std::string_view name() const noexcept override { return exchange->name(index()); }
        [[nodiscard]] Request make_request() override { return exchange->make_request(index()); }
        [[nodiscard]] std::optional<BatchItem> batch_item() noexcept override {
            return exchange->batch_item(index());
        }
        void on_answer(const Answer& answer) noexcept override { exchange->on_answer(*this, answer); }

        Exchange* exchange = nullptr;
    };

    void on_answer(Question& question, const Answer& answer) noexcept {
        step([&] {
            if (!answer.result.failure) {
                take(question.index(), answer);
                if (--unanswered_ == 0) wake();
                return;
            }
            failure_ = answer.result.failure;
            const bool is_final = answer.may_have_run() && resend_ == Resend::unsafe;
            if (is_final || !failure_->transient() || context().now() >= give_up_) {
                return give_up(*failure_, answer.may_have_run());
            }
            context().dispatcher.retry(question, longest_retry_pause(give_up_ - context().now()));
        });
    }

    Resend resend_;
    std::vector<Question> questions_;
    std::size_t unanswered_ = 0;
    Instant give_up_{};
    std::optional<Failure> failure_;
};

/// Requests that stand alone, such as an operator's.
class Query final : public Exchange {
public:
    Query(Context& context, std::vector<Request> requests, Millis timeout, Resend resend) noexcept
        : Exchange{context, resend}, requests_{std::move(requests)}, timeout_{timeout} {}

    [[nodiscard]] std::vector<Reply>& replies() noexcept { return replies_; }

private:
    void begin() override {
        replies_.resize(requests_.size());
        ask(requests_.size(), context().now() + timeout_);
    }

    [[nodiscard]] std::string_view name(std::size_t index) const noexcept override {
        return requests_[index].first_key();
    }

    [[nodiscard]] Request make_request(std::size_t index) override { return requests_[index]; }
    void take(std::size_t index, const Answer& answer) override {
        replies_[index] = std::move(answer.result.reply);
    }
    void conclude() override { finish(); }

    std::vector<Request> requests_;
    Millis timeout_;
    std::vector<Reply> replies_;
};

/// Connects, to learn at once of a wrong address or login.
class Connect final : public Procedure {
public:
    explicit Connect(Context& context) noexcept : Procedure{context} {}
    ~Connect() override { forget_probe(); }

private:
    /// The route's completion shares it, so its end shows even if the completion is dropped uncalled.
    struct Probe {
        Probe() = default;
        Probe(const Probe&) = delete;
        Probe& operator=(const Probe&) = delete;
        ~Probe() { report(std::nullopt, false); }

        void report(const std::optional<Failure>& failure, bool answered) noexcept {
            if (owner == nullptr) return;
            owner->failure_ = answered ? failure : owner->context().environment.out_of_memory;
            owner->wake();
            std::exchange(owner, nullptr)->probe_ = nullptr;
        }

        Connect* owner = nullptr;
    };

    void begin() override {
        const auto probe = std::make_shared<Probe>();
        probe->owner = this;
        probe_ = probe.get();
        context().route->connect([probe](const Result& result) { probe->report(result.failure, true); });
    }

    void advance() override {
        if (failure_) throw Failure{*failure_};
        if (probe_ == nullptr) finish();
    }

    void clean_up() noexcept override { forget_probe(); }

    void forget_probe() noexcept {
        if (probe_ != nullptr) std::exchange(probe_, nullptr)->owner = nullptr;
    }

    Probe* probe_ = nullptr;
    std::optional<Failure> failure_;
};

}  // namespace redlock::detail
