// The application's own redisContext as an environment and a route. It goes through hiredis's calls, since
// the context may carry TLS, and it uses the context only while a caller waits, on that caller's thread.
#pragma once

#include <hiredis/hiredis.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <redlock/detail/front/push_messages.hpp>
#include <redlock/detail/posix/condition.hpp>
#include <redlock/detail/posix/signals.hpp>
#include <redlock/detail/posix/system_environment.hpp>
#include <redlock/detail/route/route.hpp>
#include <redlock/detail/route/server_error.hpp>
#include <redlock/detail/script/lua_scripts.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

template <class = void>
class BorrowedEnvironment final : public SystemEnvironment {
public:
    explicit BorrowedEnvironment(redisContext& context) : context_{context} {}

    void send(SharedRequest request, Completion done) {
        calls_.push_back({std::move(request), std::move(done)});
        ++unanswered;
        interrupt();
    }

    void wait(ClientMutex& mutex, Instant until) noexcept override {
        if (calls_.empty()) return sleep(mutex, until);
        std::vector<Call> calls = std::exchange(calls_, {});
        try {
            const Unlocked unlocked{mutex};
            without_sigpipe([&] { return run(calls); });
        } catch (const std::bad_alloc&) {
            for (Call& call : calls) call.result = Result::failed(Fate::unknown, out_of_memory);
        }
        unanswered -= calls.size();
        for (Call& call : calls) call.done(std::move(call.result));
    }

    void interrupt() noexcept override {
        const std::lock_guard guard{sleep_mutex_};
        interrupted_ = true;
        sleeper_.notify_all();
    }

    void write(ClientMutex& /*mutex*/) noexcept override {}
    [[nodiscard]] bool has_unwritten() const noexcept override { return false; }

    [[nodiscard]] std::unique_ptr<Stream> connect(const Address& /*address*/, const Tls& /*tls*/,
                                                  StreamListener& /*listener*/) override {
        throw opens_nothing();
    }

    [[nodiscard]] std::unique_ptr<Polymorphic> offload(std::function<void()> /*work*/,
                                                       Timer& /*done*/) override {
        throw opens_nothing();
    }

    static constexpr std::string_view server = "the redisContext";

private:
    struct Call {
        SharedRequest request;
        Completion done;
        Result result{};
    };

    struct Unlocked {
        explicit Unlocked(ClientMutex& held) noexcept : mutex{held} { mutex.unlock(); }
        ~Unlocked() { mutex.lock(); }

        ClientMutex& mutex;
    };

    static Failure opens_nothing() {
        return {Errc::refused, Retry::is_futile, "a borrowed context opens no socket and starts no thread"};
    }

    void sleep(ClientMutex& mutex, Instant until) noexcept {
        const Unlocked unlocked{mutex};
        const std::lock_guard guard{sleep_mutex_};
        while (!interrupted_ && now() < until) sleeper_.wait_for(sleep_mutex_, until - now());
        interrupted_ = false;
    }

    /// Runs the calls in one round trip, and returns whether the connection survived.
    bool run(std::vector<Call>& calls) {
        PushMessages pushes{context_};
        pushes.take_arrived();
        if (const std::optional<Failure> failure = objection()) {
            for (Call& call : calls) call.result = Result::failed(Fate::never_sent, failure->at(server));
            return true;
        }
        for (const Call& call : calls) append(*call.request, {.with_source = in_multi_});
        for (Call& call : calls) call.result.reply = read(pushes);
        for (Call& call : calls) {
            if (!call.result.view().error().starts_with("NOSCRIPT")) continue;
            append(*call.request, {.with_source = true});
            call.result.reply = read(pushes);
        }
        in_multi_ = calls.back().result.view().text() == "QUEUED";
        if (has_buffered_input(context_)) pushes.take_arrived();
        const bool out_of_step = context_.err == 0 && has_buffered_input(context_);
        for (Call& call : calls) judge(call.result, out_of_step);
        return context_.err == 0;
    }

    void judge(Result& result, bool out_of_step) const {
        result.fate = Fate::unknown;
        if (!result.reply) {
            result.failure = broken();
        } else if (out_of_step || in_multi_) {
            result.failure = in_use();
        } else {
            result.fate = Fate::answered;
            if (!result.view().error().empty()) result.failure = failure_of(result.view().error());
        }
        if (result.failure) result.failure = result.failure->at(server);
    }

    /// Why the next reply might not be the one to our request, if there is any sign of that.
    [[nodiscard]] std::optional<Failure> objection() const {
        if (context_.err != 0) return broken();
        const bool has_unsent_command = context_.obuf != nullptr && *context_.obuf != '\0';
        // A TLS record may be there unasked, and starts with a control character.
        const bool has_unread_reply = peek_socket(context_) > ' ';
        if (has_unsent_command || has_unread_reply || has_buffered_input(context_)) return in_use();
        return std::nullopt;
    }

    [[nodiscard]] Failure broken() const {
        return {Errc::unreachable, Retry::is_futile,
                concat({"its connection has failed (", std::data(context_.errstr), "); reconnect it"})};
    }

    static Failure in_use() {
        return {Errc::refused, Retry::is_futile,
                "it has a pending reply or an open MULTI; finish that before calling the lock"};
    }

    void append(const Request& request, Encoding encoding) {
        std::string bytes;
        request.append_to(bytes, encoding);
        if (context_.err == 0) ::redisAppendFormattedCommand(&context_, bytes.data(), bytes.size());
    }

    [[nodiscard]] Reply read(PushMessages& pushes) {
        while (true) {
            void* next = nullptr;
            if (context_.err == 0) ::redisGetReply(&context_, &next);
            Reply reply{static_cast<redisReply*>(next)};
            if (!pushes.take(reply)) return reply;
        }
    }

    redisContext& context_;
    std::vector<Call> calls_;
    bool in_multi_ = false;  ///< If so, a NOSCRIPT for the clean-up would come too late to mend.
    std::mutex sleep_mutex_;
    posix::Condition sleeper_;
    bool interrupted_ = false;
};

template <class = void>
class BorrowedRoute final : public Route {
public:
    explicit BorrowedRoute(BorrowedEnvironment<>& environment) noexcept : environment_{environment} {}

    void connect(Completion done) override { done({}); }

    /// A lock can be taken without a script but not released, so the first is taken from inside one. On
    /// Kvrocks all must be, and it is known by turning the script's status reply into a string.
    void send(SharedRequest request, Completion done) override {
        if (trusts_set_ || !request->is_plain_set()) {
            return environment_.send(std::move(request), std::move(done));
        }
        environment_.send(std::make_shared<const Request>(request->through(script<lua::guarded_set>())),
                          [this, done = std::move(done)](Result result) {
                              trusts_set_ = !result.failure && result.view().is(REDIS_REPLY_STATUS);
                              done(std::move(result));
                          });
    }

    [[nodiscard]] std::string server(std::string_view /*name*/) const override {
        return std::string{BorrowedEnvironment<>::server};
    }

private:
    BorrowedEnvironment<>& environment_;
    bool trusts_set_ = false;
};

}  // namespace redlock::detail
