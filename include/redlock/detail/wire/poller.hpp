// Waits for any of a client's sockets.
#pragma once

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <redlock/detail/base/clock.hpp>
#include <redlock/detail/base/fork.hpp>
#include <span>

namespace redlock::detail {

/// Something that moves bytes when the reactor tells it to.
class Peer {
public:
    Peer() = default;
    Peer(const Peer&) = delete;
    Peer& operator=(const Peer&) = delete;
    virtual ~Peer() = default;

    /// Writes what it has queued. It may unlock the reactor meanwhile.
    virtual void flush() = 0;
    /// Its descriptor may be ready.
    virtual void on_ready() {}
};

enum class Interest : std::uint32_t { reading = EPOLLIN, reading_and_writing = EPOLLIN | EPOLLOUT };

class Poller {
public:
    Poller() { control(EPOLL_CTL_ADD, interruption_, Interest::reading, nullptr); }

    void watch(const Descriptor& descriptor, Interest interest, Peer& peer) {
        if (!control(EPOLL_CTL_MOD, descriptor, interest, &peer) &&
            !control(EPOLL_CTL_ADD, descriptor, interest, &peer)) {
            throw outage("cannot watch a socket: " + system_message(errno));
        }
    }

    void forget(const Descriptor& descriptor) noexcept {
        control(EPOLL_CTL_DEL, descriptor, Interest::reading, nullptr);
    }

    /// Ends the current wait(), or the next.
    void interrupt() noexcept { ::eventfd_write(interruption_.get(), 1); }

    /// One thread at a time. Returns whether anything is ready.
    bool wait(Duration timeout) noexcept {
        const auto millis =
            std::chrono::ceil<Millis>(std::clamp<Duration>(timeout, {}, std::chrono::hours{1}));
        const int count = ::epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                                       static_cast<int>(millis.count()));
        ready_ = static_cast<std::size_t>(std::max(count, 0));
        return count > 0;
    }

    /// Tells the peers that the last wait() found ready.
    void dispatch() {
        for (const epoll_event& event : std::span{events_.data(), ready_}) {
            if (event.data.ptr != nullptr) {
                static_cast<Peer*>(event.data.ptr)->on_ready();
            } else {
                eventfd_t count = 0;
                ::eventfd_read(interruption_.get(), &count);
            }
        }
    }

private:
    bool control(int operation, const Descriptor& descriptor, Interest interest, Peer* peer) noexcept {
        epoll_event event{.events = static_cast<std::uint32_t>(interest), .data = {.ptr = peer}};
        return ::epoll_ctl(epoll_.get(), operation, descriptor.get(), &event) == 0;
    }

    Descriptor epoll_{[] { return ::epoll_create1(EPOLL_CLOEXEC); }};
    Descriptor interruption_{[] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }};
    std::array<epoll_event, 16> events_{};
    std::size_t ready_ = 0;
};

}  // namespace redlock::detail
