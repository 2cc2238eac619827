// Waits for any of a client's descriptors, and for work that was handed to another thread.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <redlock/detail/posix/fork.hpp>
#include <redlock/detail/posix/signals.hpp>
#include <redlock/detail/posix/spin.hpp>
#include <redlock/detail/posix/system_environment.hpp>
#include <system_error>
#include <utility>
#include <vector>

namespace redlock::detail {

/// A pipe with which any thread can end a poll().
class WakePipe {
public:
    void wake() const noexcept { static_cast<void>(::write(writing_.get(), "", 1) == 1); }

    void drain() const noexcept {
        std::array<char, 256> bytes{};
        static_cast<void>(::read(reading_.get(), bytes.data(), bytes.size()) > 0);
    }

    [[nodiscard]] int descriptor() const noexcept { return reading_.get(); }

private:
    std::array<int, 2> ends_{};
    Descriptor reading_{[this] { return (ends_ = posix::open_pipe())[0]; }};
    Descriptor writing_{[this] { return ends_[1]; }};
};

class Poller;

/// Calls an action whenever a descriptor may be ready. The action must not throw, and may destroy the watch.
class Watch : public Hook<Watch> {
public:
    Watch(Poller& poller, int descriptor, std::function<void()> on_ready) noexcept;
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    /// It always waits for reading.
    void wait_for_writing(bool wanted) noexcept;

private:
    friend Poller;

    Poller& poller_;
    pollfd interest_;
    std::function<void()> on_ready_;
};

/// Every member needs the client's mutex.
class Poller {
public:
    /// As SystemEnvironment::wait(). If a reply `is_due`, it may be worth spinning for.
    void wait(ClientMutex& mutex, Instant until, bool is_due) noexcept {
        try {
            list_descriptors();
        } catch (const std::bad_alloc&) {
            return;  // The caller comes back.
        }
        polling_ = true;
        mutex.unlock();
        const bool spins = is_due && until > posix::now();
        if (!(spins && spin_.until([this] { return poll({}); }, longest_spin, 64))) {
            poll(until - posix::now());
        }
        mutex.lock();
        polling_ = interrupted_ = false;
        if (descriptors_.back().revents != 0) finish_offloads();
        for (std::size_t index = 0; index < polled_.size(); ++index) {
            if (descriptors_[index].revents != 0 && polled_[index] != nullptr) polled_[index]->on_ready_();
        }
    }

    void interrupt() noexcept {
        if (polling_ && !std::exchange(interrupted_, true)) pipe_->wake();
    }

    /// As Environment::offload(). The thread is left behind if the work never ends.
    [[nodiscard]] std::unique_ptr<Polymorphic> offload(std::function<void()> work, Timer& done) {
        auto job = std::make_unique<Offload>(done);
        try {
            start_thread([work = std::move(work), finished = job->finished, pipe = pipe_] {
                work();
                *finished = true;
                pipe->wake();
            }).detach();
        } catch (const std::system_error& error) {
            throw outage(concat({"cannot start a thread: ", error.what()}));
        }
        offloads_.push_back(*job);
        return job;
    }

private:
    friend Watch;

    /// About what going to sleep and being woken would cost.
    static constexpr std::chrono::microseconds longest_spin{32};

    struct Offload final : Polymorphic, Hook<Offload> {
        explicit Offload(Timer& timer) : done{timer} {}

        Timer& done;
        std::shared_ptr<std::atomic<bool>> finished = std::make_shared<std::atomic<bool>>(false);
    };

    void list_descriptors() {
        descriptors_.clear();
        polled_.clear();
        for (Watch* watch = watches_.front(); watch != nullptr; watch = watches_.after(*watch)) {
            descriptors_.push_back(watch->interest_);
            polled_.push_back(watch);
        }
        descriptors_.push_back({pipe_->descriptor(), POLLIN, 0});
    }

    bool poll(Duration timeout) noexcept {
        const Millis millis =
            std::chrono::ceil<Millis>(std::clamp<Duration>(timeout, {}, std::chrono::hours{1}));
        return ::poll(descriptors_.data(), static_cast<nfds_t>(descriptors_.size()),
                      static_cast<int>(millis.count())) > 0;
    }

    void finish_offloads() noexcept {
        pipe_->drain();
        for (Offload* next = offloads_.front(); next != nullptr;) {
            Offload& job = *std::exchange(next, offloads_.after(*next));
            if (!*job.finished) continue;
            job.unlink();
            job.done.soon();
        }
    }

    std::shared_ptr<WakePipe> pipe_ = std::make_shared<WakePipe>();
    List<Watch, Watch> watches_;
    List<Offload, Offload> offloads_;
    std::vector<pollfd> descriptors_;  ///< Those of `polled_`, and then the pipe.
    std::vector<Watch*> polled_;       ///< A watch that has ended since leaves a null.
    bool polling_ = false;
    bool interrupted_ = false;
    Spin spin_;
};

inline Watch::Watch(Poller& poller, int descriptor, std::function<void()> on_ready) noexcept
    : poller_{poller}, interest_{descriptor, POLLIN, 0}, on_ready_{std::move(on_ready)} {
    poller_.watches_.push_back(*this);
    poller_.interrupt();
}

/// A socket stays open for as long as a poll() has it.
inline Watch::~Watch() {
    std::ranges::replace(poller_.polled_, this, static_cast<Watch*>(nullptr));
    poller_.interrupt();
}

inline void Watch::wait_for_writing(bool wanted) noexcept {
    interest_.events = wanted ? POLLIN | POLLOUT : POLLIN;
    if (wanted) poller_.interrupt();
}

}  // namespace redlock::detail
