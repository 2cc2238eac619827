// The real world's Environment, and what a Loop needs in order to drive it.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <redlock/detail/posix/system.hpp>
#include <redlock/detail/wire/environment.hpp>
#include <string>
#include <system_error>

namespace redlock::detail {

/// The mutex that guards all of a client's state.
class ClientMutex : public Polymorphic {
public:
    virtual void lock() noexcept = 0;
    virtual void unlock() noexcept = 0;
};

/// Every member but now() needs the client's mutex.
class SystemEnvironment : public Environment {
public:
    [[nodiscard]] Instant now() const noexcept final {
        const Instant time = posix::now();
        recent_.store(time, std::memory_order_relaxed);
        return time;
    }

    [[nodiscard]] Instant recent() const noexcept final { return recent_.load(std::memory_order_relaxed); }

    /// One system call serves many. A forked child never uses its parent's environment.
    [[nodiscard]] std::uint64_t random() final {
        if (entropy_left_ == 0) {
            if (::getentropy(entropy_.data(), sizeof entropy_) != 0) {
                throw std::system_error{errno, std::generic_category(), "redlock: getentropy"};
            }
            entropy_left_ = entropy_.size();
        }
        return entropy_[--entropy_left_];
    }

    [[nodiscard]] std::string process_name() const final {
        std::array<char, 256> host{};
        ::gethostname(host.data(), host.size() - 1);
        std::ranges::replace(host, ' ', '_');  // A space ends the token in a hand-over message.
        return concat({std::to_string(::getpid()), ":", host.data()});
    }

    /// Sends what the streams have been given. It releases the mutex meanwhile, and never blocks.
    virtual void write(ClientMutex& mutex) noexcept = 0;
    [[nodiscard]] virtual bool has_unwritten() const noexcept = 0;

    /// Releases the mutex until something arrives or `until` passes, and then delivers what has arrived. Only
    /// one thread at a time may call it.
    virtual void wait(ClientMutex& mutex, Instant until) noexcept = 0;
    /// Ends the current wait().
    virtual void interrupt() noexcept = 0;

private:
    mutable std::atomic<Instant> recent_{posix::now()};
    std::array<std::uint64_t, 32> entropy_{};
    std::size_t entropy_left_ = 0;
};

}  // namespace redlock::detail
