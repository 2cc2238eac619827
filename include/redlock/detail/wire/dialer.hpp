// Opens a socket without ever blocking, so that any deadline can end the attempt.
#pragma once

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <iterator>
#include <memory>
#include <redlock/detail/base/signals.hpp>
#include <redlock/detail/wire/address.hpp>
#include <redlock/detail/wire/poller.hpp>
#include <string>
#include <system_error>
#include <utility>

namespace redlock::detail {

/// A name lookup. getaddrinfo() has no timeout, so it runs on a thread that can be left behind.
struct Lookup {
    Lookup() = default;
    Lookup(const Lookup&) = delete;
    Lookup& operator=(const Lookup&) = delete;
    ~Lookup() {
        if (found != nullptr) ::freeaddrinfo(found);
    }

    void run(const Address& address, int flags) {
        addrinfo hints{};
        hints.ai_flags = flags;
        hints.ai_socktype = SOCK_STREAM;
        error = ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
    }

    addrinfo* found = nullptr;
    int error = 0;
    std::atomic<bool> done{false};
    Descriptor bell{[] { return ::eventfd(0, EFD_CLOEXEC); }};
};

class Dialer {
public:
    /// `peer` is told whenever advance() is worth calling again. Each further `attempt` starts at another of
    /// the host's addresses, so that a silent one cannot use up every timeout.
    Dialer(Poller& poller, Peer& peer, const Address& address, std::size_t attempt)
        : poller_{poller}, peer_{peer}, address_{address}, attempt_{attempt} {}
    Dialer(const Dialer&) = delete;
    Dialer& operator=(const Dialer&) = delete;

    ~Dialer() {
        if (lookup_) poller_.forget(lookup_->bell);
    }

    /// The connected socket, or null while that takes time. Throws a Failure.
    [[nodiscard]] std::unique_ptr<Descriptor> advance() {
        if (address_.is_unix()) return connect_unix();
        if (!lookup_) start_lookup();
        if (!lookup_->done) return nullptr;
        if (lookup_->error != 0) {
            throw outage(concat(
                {"cannot resolve the host name (", ::gai_strerror(lookup_->error), "); check the address"}));
        }
        poller_.forget(lookup_->bell);
        return connect_tcp();
    }

private:
    void start_lookup() {
        lookup_ = std::make_shared<Lookup>();
        lookup_->run(address_, AI_NUMERICHOST);
        lookup_->done = lookup_->error == 0;
        if (lookup_->done) return;
        poller_.watch(lookup_->bell, Interest::reading, peer_);
        try {
            start_thread([lookup = lookup_, address = address_] {
                lookup->run(address, 0);
                lookup->done = true;
                ::eventfd_write(lookup->bell.get(), 1);
            }).detach();
        } catch (const std::system_error& error) {
            throw outage(concat({"cannot start a name lookup: ", error.what()}));
        }
    }

    std::unique_ptr<Descriptor> connect_unix() {
        sockaddr_un path{.sun_family = AF_UNIX, .sun_path = {}};
        address_.host.copy(std::data(path.sun_path), sizeof path.sun_path - 1);
        open_socket(AF_UNIX);
        if (::connect(socket_->get(), reinterpret_cast<const sockaddr*>(&path), sizeof path) != 0) {
            throw cannot_connect(errno);
        }
        return std::move(socket_);
    }

    std::unique_ptr<Descriptor> connect_tcp() {
        std::size_t count = 1;
        for (const addrinfo* each = lookup_->found; each->ai_next != nullptr; each = each->ai_next) ++count;
        int error = 0;
        for (; tried_ < count; ++tried_, socket_.reset()) {
            const addrinfo* target = lookup_->found;
            for (std::size_t skip = (attempt_ + tried_) % count; skip > 0; --skip) target = target->ai_next;
            if (!socket_) open_socket(target->ai_family);
            // Calling connect() again reports how the first call has fared.
            error = ::connect(socket_->get(), target->ai_addr, target->ai_addrlen) == 0 ? 0 : errno;
            if (error == 0 || error == EISCONN) {
                tune();
                return std::move(socket_);
            }
            if (error == EINPROGRESS || error == EALREADY) {
                poller_.watch(*socket_, Interest::reading_and_writing, peer_);
                return nullptr;
            }
        }
        throw cannot_connect(error);
    }

    void open_socket(int family) {
        socket_ = std::make_unique<Descriptor>(
            [family] { return ::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
    }

    /// Keep-alive stops load balancers from dropping an idle subscription, and finds one that they dropped.
    void tune() const noexcept {
        const auto set = [this](int level, int option, int value) {
            ::setsockopt(socket_->get(), level, option, &value, sizeof value);
        };
        set(IPPROTO_TCP, TCP_NODELAY, 1);
        set(SOL_SOCKET, SO_KEEPALIVE, 1);
        set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
        set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
        set(IPPROTO_TCP, TCP_KEEPCNT, 3);
    }

    static Failure cannot_connect(int error) {
        return outage(concat({"cannot connect (", system_message(error),
                              "); check the address, and that the server is running"}));
    }

    Poller& poller_;
    Peer& peer_;
    const Address& address_;
    std::size_t attempt_;
    std::size_t tried_ = 0;
    std::shared_ptr<Lookup> lookup_;
    std::unique_ptr<Descriptor> socket_;
};

}  // namespace redlock::detail
