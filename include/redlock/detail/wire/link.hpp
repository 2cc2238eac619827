// A pipelined connection to one address, which opens on demand and again after every break.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <redlock/detail/base/command.hpp>
#include <redlock/detail/wire/dialer.hpp>
#include <redlock/detail/wire/lanes.hpp>
#include <redlock/detail/wire/reactor.hpp>
#include <redlock/detail/wire/result.hpp>
#include <redlock/detail/wire/stream.hpp>
#include <redlock/options.hpp>
#include <string>
#include <utility>
#include <vector>

namespace redlock::detail {

/// What a link does for its owner on every connection.
struct LinkHooks {
    /// Commands that open a connection. Nothing else is written until `verify` has accepted their replies.
    std::vector<std::vector<std::string>> greeting{};
    /// Gets each reply with the name of its command, and throws a Failure to reject the server.
    std::function<void(std::string_view command, ReplyView)> verify{};
    std::function<void()> opened{};
    /// Returns whether a reply was a message that answers no request.
    std::function<bool(ReplyView)> take_message{};
    /// A connection that had opened is gone.
    std::function<void()> closed{};
};

/// It must last as long as its reactor is in use, and needs the reactor locked.
class Link final : public Peer {
public:
    Link(Reactor& reactor, Address address, const ClientOptions& options, LinkHooks hooks)
        : reactor_{reactor}, address_{std::move(address)}, options_{options}, hooks_{std::move(hooks)} {}
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link() override { reactor_.forget(*this); }

    [[nodiscard]] const Address& address() const noexcept { return address_; }

    [[nodiscard]] bool is_open() const noexcept { return open_; }
    [[nodiscard]] bool is_on_lane() const noexcept { return lane_ != nullptr; }

    /// Leaves an open and idle connection to `lane`'s thread to poll, until it closes.
    void move_to(Lane& lane) {
        stream_->move_to(lane.poller());
        lane_ = &lane;
    }

    [[nodiscard]] std::string peer_name() const { return stream_ ? stream_->peer_name() : std::string{}; }

    /// Since when the server has owed an answer and given none, across connections; `never` if it owes none.
    [[nodiscard]] Instant silent_since() const noexcept { return silent_since_; }

    /// Queues a command for the reactor's next flush. `done` never runs inside this call.
    void send(const Words& words, Completion done) {
        send_with([&](std::string& out) { append_command(out, words); }, std::move(done));
    }

    /// The same, for the one command that `append` adds to a string.
    template <class Append>
    void send_with(Append append, Completion done) {
        append(backlog_);
        if (pending_.empty()) restart_timeout();
        pending_.push_back(std::move(done));
        if (lane_ == nullptr) return reactor_.request_queued(*this);
        lane_->request_queued();
        reactor_.flush_soon(*this);
    }

    /// Closes the connection and fails every request on it.
    void drop(const Failure& why) {
        Lane* const lane = std::exchange(lane_, nullptr);
        const bool was_open = std::exchange(open_, false);
        if (stream_) stream_->close();
        stream_.reset();
        dialer_.reset();
        backlog_.clear();
        if (!was_open) redial_at_ = Clock::now() + redial_pause;
        const Failure failure = why.at(address_.text());
        for (const Completion& done : std::exchange(pending_, {})) {
            request_ended(lane);
            done(Result::failed(was_open ? Fate::unknown : Fate::never_sent, failure));
        }
        if (was_open && hooks_.closed) hooks_.closed();
    }

    void flush() override {
        try {
            if (!stream_) dial();
            const std::shared_ptr<Stream> stream = stream_;
            if (!stream) return;
            if (open_) {
                stream->queue(backlog_);
                backlog_.clear();
            }
            stream->write();
        } catch (const Failure& failure) {
            drop(failure);
        }
    }

    void on_ready() override {
        try {
            if (dialer_) {
                advance_dialer();
            } else if (const std::shared_ptr<Stream> stream = stream_) {
                stream->read();
                while (Reply reply = stream->next()) receive(std::move(reply));
            }
        } catch (const Failure& failure) {
            drop(failure);
        }
    }

private:
    /// Bounds the rate of connection attempts, however many callers make them.
    static constexpr Millis redial_pause{20};

    void request_ended(Lane* lane) noexcept {
        lane != nullptr ? lane->request_ended() : reactor_.request_ended();
    }

    void dial() {
        if (dialer_ || pending_.empty()) return;
        const Instant now = Clock::now();
        if (now < redial_at_) {
            timer_.set(redial_at_);
            return;
        }
        timeout_at_ = now + options_.connect_timeout;
        timer_.set(timeout_at_);
        dialer_.emplace(reactor_.poller(), *this, address_, timeouts_);
        advance_dialer();
    }

    void advance_dialer() {
        std::unique_ptr<Descriptor> socket = dialer_->advance();
        if (!socket) return;
        dialer_.reset();
        const bool encrypted = options_.tls && !address_.is_unix();
        stream_ = std::make_shared<Stream>(reactor_, *this, std::move(socket),
                                           encrypted ? options_.tls->make(address_.host) : nullptr);
        std::string greeting;
        for (const auto& command : hooks_.greeting) {
            append_command(greeting, {command.begin(), command.end()});
        }
        stream_->queue(greeting);
        greeted_ = 0;
        reactor_.flush_soon(*this);
    }

    void receive(Reply reply) {
        if (!open_) return receive_greeting(ReplyView{reply});
        if (hooks_.take_message && hooks_.take_message(ReplyView{reply})) return;
        if (pending_.empty()) throw outage("the server sent a reply that nobody asked for");
        const Completion done = std::move(pending_.front());
        pending_.pop_front();
        request_ended(lane_);
        silent_since_ = never;
        if (!pending_.empty()) restart_timeout();
        done({.fate = Fate::answered, .reply = std::move(reply)});
    }

    void receive_greeting(ReplyView reply) {
        hooks_.verify(hooks_.greeting[greeted_].front(), reply);
        if (++greeted_ < hooks_.greeting.size()) return;
        if (hooks_.opened) hooks_.opened();
        open_ = true;
        silent_since_ = never;
        restart_timeout();
        reactor_.flush_soon(*this);
    }

    /// The timer is moved only when it fires, which spares each request the work.
    void restart_timeout() {
        const Instant now = Clock::now();
        silent_since_ = std::min(silent_since_, now);
        if (!open_) return;
        timeout_at_ = now + options_.command_timeout;
        timer_.set_no_later_than(timeout_at_);
    }

    void on_timer() {
        // If this process was paused, the reply may be lying there.
        if (!pending_.empty() && Clock::now() >= timeout_at_) on_ready();
        if (pending_.empty()) return;
        if (!stream_ && !dialer_) return reactor_.flush_soon(*this);
        if (Clock::now() < timeout_at_) return timer_.set(timeout_at_);
        ++timeouts_;
        drop(outage(open_ ? concat({"no answer within command_timeout (", in_millis(options_.command_timeout),
                                    "); check the server and the network"})
                          : concat({"no answer within connect_timeout (", in_millis(options_.connect_timeout),
                                    "); check the address, the network, and whether the server uses TLS"})));
    }

    Reactor& reactor_;
    Address address_;
    const ClientOptions& options_;
    LinkHooks hooks_;
    std::optional<Dialer> dialer_;
    std::shared_ptr<Stream> stream_;
    std::size_t greeted_ = 0;
    bool open_ = false;
    Lane* lane_ = nullptr;
    std::string backlog_;
    std::deque<Completion> pending_;
    Instant timeout_at_ = never;
    Instant redial_at_{};
    Instant silent_since_ = never;
    std::size_t timeouts_ = 0;
    Timer timer_{reactor_.schedule(), [this] { on_timer(); }};
};

}  // namespace redlock::detail
