// One open connection: commands in, replies out, with or without TLS.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <redlock/detail/wire/cipher.hpp>
#include <redlock/detail/wire/reactor.hpp>
#include <redlock/detail/wire/reply_parser.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace redlock::detail {

/// Members throw a Failure, after which the stream is of no more use.
class Stream {
public:
    Stream(Reactor& reactor, Peer& peer, std::unique_ptr<Descriptor> socket, std::unique_ptr<Cipher> cipher)
        : reactor_{reactor}, peer_{peer}, socket_{std::move(socket)}, cipher_{std::move(cipher)} {
        set_blocked(false);
    }

    void move_to(Poller& poller) {
        std::exchange(poller_, &poller)->forget(*socket_);
        set_blocked(blocked_);
    }

    /// The socket itself closes with the stream, which a thread inside write() may keep a moment longer.
    void close() noexcept {
        closed_ = true;
        poller_->forget(*socket_);
    }

    [[nodiscard]] bool closed() const noexcept { return closed_; }

    /// The other end's socket address, as opaque bytes.
    [[nodiscard]] std::string peer_name() const {
        std::string name(sizeof(sockaddr_storage), '\0');
        auto size = static_cast<socklen_t>(name.size());
        ::getpeername(socket_->get(), reinterpret_cast<sockaddr*>(name.data()), &size);
        return name;
    }

    void queue(std::string_view bytes) {
        if (cipher_) {
            cipher_->encrypt(bytes, outbox_);
        } else {
            outbox_ += bytes;
        }
    }

    /// Writes what the socket will take, with the reactor unlocked. A broken socket is left for read() to
    /// find, since the server may have said why before it closed.
    void write() {
        if (writing_) return;
        while (!outbox_.empty() && !closed_ && !blocked_) {
            writing_ = true;
            sending_.swap(outbox_);
            reactor_.unlock();
            const ssize_t sent = ::send(socket_->get(), sending_.data(), sending_.size(), MSG_NOSIGNAL);
            reactor_.lock();
            writing_ = false;
            const std::size_t written = sent < 0 ? 0 : static_cast<std::size_t>(sent);
            if (written < sending_.size() && !closed_) {
                outbox_.insert(0, sending_, written);
                set_blocked(true);
            }
            sending_.clear();
        }
    }

    /// Reads what has arrived, for next() to return.
    void read() {
        if (blocked_) set_blocked(false);
        const ssize_t size = ::recv(socket_->get(), inbox_.data(), inbox_.size(), 0);
        if (size > 0) {
            heard_ = true;
            const std::string_view received{inbox_.data(), static_cast<std::size_t>(size)};
            if (cipher_) {
                parser_.feed(cipher_->decrypt(received, outbox_));
            } else {
                parser_.feed(received);
            }
        } else if (size == 0) {
            throw broken("the server closed the connection");
        } else if (errno != EAGAIN) {
            throw broken(concat({"the connection broke (", system_message(errno), ")"}));
        }
        if (!outbox_.empty()) reactor_.flush_soon(peer_);
    }

    [[nodiscard]] Reply next() { return closed_ ? nullptr : parser_.next(); }

private:
    [[nodiscard]] Failure broken(const std::string& how) const {
        if (heard_) return outage(how);
        return outage(
            concat({how, "; check the port, and whether it needs ", cipher_ ? "redis://" : "rediss://"}));
    }

    void set_blocked(bool blocked) {
        blocked_ = blocked;
        poller_->watch(*socket_, blocked ? Interest::reading_and_writing : Interest::reading, peer_);
    }

    Reactor& reactor_;
    Poller* poller_ = &reactor_.poller();
    Peer& peer_;
    std::unique_ptr<Descriptor> socket_;
    std::unique_ptr<Cipher> cipher_;
    ReplyParser parser_;
    std::string outbox_;
    std::string sending_;
    bool writing_ = false;
    bool blocked_ = false;
    bool closed_ = false;
    bool heard_ = false;
    std::array<char, std::size_t{16} * 1024> inbox_{};
};

}  // namespace redlock::detail
