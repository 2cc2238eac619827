// A pipelined connection to one address, which opens on demand and again after every break.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <redlock/detail/base/command.hpp>
#include <redlock/detail/config/settings.hpp>
#include <redlock/detail/wire/environment.hpp>
#include <redlock/detail/wire/handshake.hpp>
#include <redlock/detail/wire/reply_parser.hpp>
#include <redlock/detail/wire/result.hpp>
#include <redlock/detail/wire/silence.hpp>
#include <redlock/options.hpp>
#include <string>
#include <utility>
#include <vector>

namespace redlock::detail {

/// What a link does for its owner on every connection.
struct LinkHooks {
    /// Null for no login.
    LoginSource* login = nullptr;
    /// The commands that follow the login. Nothing else is written until `verify` has accepted every reply.
    Greeting greeting{};
    Verifier verify{};
    /// It may throw a Failure to reject the server.
    std::function<void()> opened{};
    /// Returns whether a reply was a message that answers no request.
    std::function<bool(ReplyView)> take_message{};
    /// A connection that had opened is gone.
    std::function<void()> closed{};
};

/// It must not be destroyed from inside one of its hooks or completions. If memory runs out in one of those,
/// the connection is dropped.
class Link final : private StreamListener {
public:
    Link(Environment& environment, Address address, const ClientOptions& options, LinkHooks hooks)
        : environment_{environment},
          address_{std::move(address)},
          options_{options},
          hooks_{std::move(hooks)} {}
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link() override { environment_.unanswered -= unanswered(); }

    [[nodiscard]] const Address& address() const noexcept { return address_; }
    [[nodiscard]] bool is_open() const noexcept { return open_; }
    [[nodiscard]] std::string peer_name() const { return stream_ ? stream_->peer_name() : std::string{}; }

    [[nodiscard]] std::size_t unanswered() const noexcept { return pending_.size() - answered_; }

    [[nodiscard]] const Silence& silence() const noexcept { return silence_; }

    /// Opens the connection, which must not be open yet. `done` gets no reply, and never runs inside this
    /// call.
    void open(Completion done) {
        send_with([](std::string& /*out*/) {}, std::move(done));
        std::ranges::rotate(pending_, pending_.end() - 1);
        ++awaiting_open_;
    }

    /// Queues a command for the next write. `done` never runs inside this call.
    void send(const Words& words, Completion done) {
        send_with([&](std::string& out) { append_command(out, words); }, std::move(done));
    }

    /// The same, for the one command that `append` adds to a string.
    template <class Append>
    void send_with(Append append, Completion done) {
        const std::size_t before = backlog_.size();
        try {
            append(backlog_);
            pending_.push_back(std::move(done));
        } catch (const std::bad_alloc&) {
            backlog_.resize(before);
            throw;
        }
        ++environment_.unanswered;
        if (unanswered() == 1) restart_timeout();
        writer_.before_write();
    }

    /// Until the command that was queued last is answered, a silence of `patience` ends an open connection.
    void limit_patience(Duration patience) noexcept {
        if (patience == Duration{} || patience >= options_.command_timeout) return;
        patience_ = impatient_for_ > 0 ? std::min(patience_, patience) : patience;
        impatient_for_ = unanswered() - awaiting_open_;
        if (open_) timer_.set_no_later_than(timeout());
    }

    /// Closes the connection and fails every request on it.
    void drop(const Failure& why) noexcept {
        const bool was_open = std::exchange(open_, false);
        stream_.reset();
        backlog_.clear();
        impatient_for_ = awaiting_open_ = 0;
        const Instant now = environment_.now();
        silence_.suspend(now);
        if (!was_open) redial_at_ = now + redial_pause;
        environment_.unanswered -= unanswered();
        const std::vector<Completion> pending = std::exchange(pending_, {});
        Failure failure = why;
        survive([&] { failure = why.at(address_.text()); });
        for (std::size_t index = std::exchange(answered_, 0); index < pending.size(); ++index) {
            survive([&] {
                pending[index](Result::failed(was_open ? Fate::unknown : Fate::never_sent, failure));
            });
        }
        if (was_open && hooks_.closed) survive(hooks_.closed);
    }

private:
    /// Bounds the rate of connection attempts, however many callers make them.
    static constexpr Millis redial_pause{20};

    template <class Step>
    static void survive(const Step& step) noexcept {
        try {
            step();
        } catch (const std::bad_alloc&) {
            return;  // The other steps must still be taken.
        }
    }

    template <class Step>
    void drop_if_it_fails(const Step& step) noexcept {
        try {
            step();
        } catch (const Failure& failure) {
            drop(failure);
        } catch (const std::bad_alloc&) {
            drop(environment_.out_of_memory);
        }
    }

    void write() {
        if (open_) return stream_->write(backlog_);
        if (!stream_ && unanswered() > 0) dial();
        if (!stream_) return;
        if (std::string bytes = handshake_.next_bytes(); !bytes.empty()) stream_->write(bytes);
    }

    void dial() {
        const Instant now = environment_.now();
        if (now < redial_at_) return timer_.set(redial_at_);
        waiting_since_ = now;
        timer_.set(timeout());
        parser_.emplace();
        handshake_.restart();
        stream_ = environment_.connect(address_, address_.is_unix() ? nullptr : options_.tls, *this);
    }

    void on_bytes(std::string_view bytes) noexcept override {
        drop_if_it_fails([&] {
            parser_->feed(bytes);
            while (stream_) {
                Reply reply = parser_->next();
                if (!reply) break;
                receive(std::move(reply));
            }
            if (open_ && unanswered() > 0) restart_timeout();
        });
    }

    void on_broken(const Failure& why) noexcept override {
        drop_if_it_fails([&] { drop(open_ ? why : handshake_.explain_break(why)); });
    }

    void receive(Reply reply) {
        if (!open_) return receive_greeting(ReplyView{reply});
        if (hooks_.take_message && hooks_.take_message(ReplyView{reply})) return;
        if (unanswered() == 0) throw outage("the server sent a reply that nobody asked for");
        if (impatient_for_ > 0) --impatient_for_;
        answer(std::move(reply));
    }

    void answer(Reply reply) {
        const Completion done = std::move(pending_[answered_++]);
        if (2 * answered_ >= pending_.size()) {
            pending_.erase(pending_.begin(),
                           pending_.begin() + static_cast<std::ptrdiff_t>(std::exchange(answered_, 0)));
        }
        --environment_.unanswered;
        silence_.end();
        done({.fate = Fate::answered, .reply = std::move(reply)});
    }

    void receive_greeting(ReplyView reply) {
        writer_.before_write();
        if (!handshake_.receive(reply)) return silence_.see_handshake(environment_.now());
        if (hooks_.opened) hooks_.opened();
        open_ = true;
        silence_.end();
        while (awaiting_open_ > 0) {
            --awaiting_open_;
            answer({});
        }
    }

    [[nodiscard]] Duration allowance() const noexcept {
        if (!open_) return options_.connect_timeout;
        return impatient_for_ > 0 ? patience_ : options_.command_timeout;
    }

    [[nodiscard]] Instant timeout() const noexcept { return waiting_since_ + allowance(); }

    /// The timer is moved only when it fires, which spares each request the work.
    void restart_timeout() noexcept {
        const Instant now = environment_.now();
        silence_.begin(now);
        if (!open_) return;
        waiting_since_ = now;
        timer_.set_no_later_than(timeout());
    }

    void on_timer() {
        if (unanswered() == 0) return;
        if (!stream_) return writer_.before_write();
        if (environment_.now() < timeout()) return timer_.set(timeout());
        if (!open_) throw handshake_.explain_timeout(describe_timeout("connect_timeout", allowance()));
        const std::string limit = impatient_for_ > 0
                                      ? concat({"what a lease allows (", in_millis(allowance()), ")"})
                                      : describe_timeout("command_timeout", allowance());
        throw outage(concat({"no answer within ", limit, "; check the server and the network"}));
    }

    Environment& environment_;
    Address address_;
    const ClientOptions& options_;
    LinkHooks hooks_;
    std::unique_ptr<Stream> stream_;
    std::optional<ReplyParser> parser_;
    bool open_ = false;
    std::string backlog_;
    std::vector<Completion> pending_;
    std::size_t answered_ = 0;       ///< How many at the front of `pending_` are done with.
    std::size_t awaiting_open_ = 0;  ///< How many at its front come from open().
    std::size_t impatient_for_ = 0;  ///< For how many more replies `patience_` holds.
    Duration patience_{};
    Instant waiting_since_{};
    Instant redial_at_{};
    Silence silence_;
    Timer timer_{environment_.schedule, [this] { drop_if_it_fails([this] { on_timer(); }); }};
    Timer writer_{environment_.schedule, [this] { drop_if_it_fails([this] { write(); }); }};
    Handshake handshake_{environment_, hooks_.login, hooks_.greeting, hooks_.verify,
                         [this] { writer_.before_write(); }};
};

}  // namespace redlock::detail
