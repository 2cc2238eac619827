// The route through an application's own redisContext. It goes through hiredis's calls, since the context
// may carry TLS, and it uses the context only inside the reactor's flush, on the caller's thread.
#pragma once

#include <hiredis/hiredis.h>
#include <sys/socket.h>

#include <cstddef>
#include <iterator>
#include <optional>
#include <redlock/detail/base/signals.hpp>
#include <redlock/detail/route/route.hpp>
#include <redlock/detail/route/server_error.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

class BorrowedRoute final : public Route, private Peer {
public:
    BorrowedRoute(Reactor& reactor, redisContext& context) : reactor_{reactor}, context_{context} {}

    void send(SharedRequest request, Completion done) override {
        calls_.push_back({std::move(request), std::move(done)});
        reactor_.flush_soon(*this);
    }

    [[nodiscard]] std::string server(std::string_view /*name*/) const override { return "the redisContext"; }

private:
    struct Call {
        SharedRequest request;
        Completion done;
        Result result{};
    };

    void flush() override {
        if (busy_) return;
        while (!calls_.empty()) {
            std::vector<Call> calls = std::exchange(calls_, {});
            busy_ = true;
            reactor_.unlock();
            without_sigpipe([&] { return run(calls); });
            reactor_.lock();
            busy_ = false;
            for (Call& call : calls) call.done(std::move(call.result));
        }
    }

    /// Runs the calls in one round trip, and returns whether the connection survived.
    bool run(std::vector<Call>& calls) {
        if (const std::optional<Failure> failure = objection()) {
            for (Call& call : calls) call.result = Result::failed(Fate::never_sent, failure->at(server({})));
            return true;
        }
        for (const Call& call : calls) {
            if (call.request->lacks_digest()) load(*call.request->script());
        }
        for (const Call& call : calls) {
            append(*call.request, {.with_source = in_multi_ || call.request->lacks_digest()});
        }
        await_reply();
        for (Call& call : calls) call.result.reply = read();
        for (Call& call : calls) {
            if (!call.result.view().error().starts_with("NOSCRIPT")) continue;
            append(*call.request, {.with_source = true});
            call.result.reply = read();
        }
        in_multi_ = calls.back().result.view().text() == "QUEUED";
        const bool out_of_step = context_.err == 0 && has_buffered_reply();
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
        if (result.failure) result.failure = result.failure->at(server({}));
    }

    /// Why the next reply might not be the one to our request, if there is any sign of that.
    [[nodiscard]] std::optional<Failure> objection() const {
        if (context_.err != 0) return broken();
        const bool has_unsent_command = context_.obuf != nullptr && *context_.obuf != '\0';
        // A TLS record may be there unasked, and starts with a control character.
        const bool has_unread_reply = peek() > ' ';
        if (has_unsent_command || has_unread_reply || has_buffered_reply()) return in_use();
        return std::nullopt;
    }

    /// The next byte on the socket, or zero.
    [[nodiscard]] char peek() const noexcept {
        char next = 0;
        ::recv(context_.fd, &next, 1, MSG_PEEK | MSG_DONTWAIT);
        return next;
    }

    /// Writes the requests, and spins for the first reply where that pays.
    void await_reply() {
        static thread_local Spin spin;
        int written = 0;
        if (::redisBufferWrite(&context_, &written) != REDIS_OK || written == 0) return;
        static_cast<void>(spin.until([this] { return peek() != 0; }));
    }

    [[nodiscard]] bool has_buffered_reply() const noexcept {
        return context_.reader->pos < context_.reader->len || context_.reader->ridx >= 0;
    }

    [[nodiscard]] Failure broken() const {
        return {Errc::unreachable, Retry::is_futile,
                concat({"its connection has failed (", std::data(context_.errstr), "); reconnect it"})};
    }

    static Failure in_use() {
        return {Errc::refused, Retry::is_futile,
                "it has a pending reply or an open MULTI; finish that before calling the lock"};
    }

    void load(Script& script) {
        std::string bytes;
        append_command(bytes, {"SCRIPT", "LOAD", script.source()});
        append(bytes);
        const Reply reply = read();
        script.learn_digest(ReplyView{reply}.text());
    }

    void append(const Request& request, Spelling spelling) {
        std::string bytes;
        request.append_to(bytes, spelling);
        append(bytes);
    }

    void append(std::string_view bytes) {
        if (context_.err == 0) ::redisAppendFormattedCommand(&context_, bytes.data(), bytes.size());
    }

    [[nodiscard]] Reply read() {
        void* reply = nullptr;
        if (context_.err == 0) ::redisGetReply(&context_, &reply);
        return Reply{static_cast<redisReply*>(reply)};
    }

    Reactor& reactor_;
    redisContext& context_;
    std::vector<Call> calls_;
    bool busy_ = false;
    bool in_multi_ = false;  ///< If so, a NOSCRIPT for the clean-up would come too late to mend.
};

}  // namespace redlock::detail
