// SharedMutex: many readers or one writer, for std::shared_lock and std::unique_lock.
//
// Each reader has a lease of its own, so a dead reader expires while the others go on. Readers and writers
// are served in arrival order, and neither kind starves. Where there is no queue (with fair = false, or on a
// Quorum), a waiting writer keeps new readers out. A plain Mutex with the same name counts as a writer.
//
// For a reader, held(), lost(), extend(), fence() and the guarded commands apply to the calling thread's
// lease. If a reader's guard is unlocked on a thread that holds no read lock, the object cannot tell which
// reader is meant. Its readers then all keep their leases until the last of them has unlocked. To move a read
// lock between threads, use acquire_shared().
//
// A reader cannot become a writer: its lock() throws std::errc::resource_deadlock_would_occur. So does
// lock_shared() by the writer, and by a reader that would have to wait behind a writer.
//
// Everything else is as <redlock/mutex.hpp> says.
#pragma once

#include <chrono>
#include <optional>
#include <redlock/detail/basic_mutex.hpp>
#include <stop_token>
#include <string_view>
#include <utility>

namespace redlock {

template <class Backend = Client>
class SharedMutex : public detail::NamedMutex<Backend, detail::Primitive::shared_mutex> {
public:
    using detail::NamedMutex<Backend, detail::Primitive::shared_mutex>::NamedMutex;

    void lock_shared() { static_cast<void>(read({})); }

    [[nodiscard]] bool try_lock_shared() { return read(detail::Wait::one_try()); }

    template <class Rep, class Period>
    [[nodiscard]] bool try_lock_shared_for(std::chrono::duration<Rep, Period> timeout,
                                           std::stop_token stop = {}) {
        return read(detail::Wait::lasting(timeout, std::move(stop)));
    }

    template <class TimeClock, class TimeUnit>
    [[nodiscard]] bool try_lock_shared_until(std::chrono::time_point<TimeClock, TimeUnit> deadline,
                                             std::stop_token stop = {}) {
        return read(detail::Wait::until(deadline, std::move(stop)));
    }

    [[nodiscard]] bool try_lock_shared_until(std::stop_token stop) {
        return read(detail::Wait::until(std::move(stop)));
    }

    void unlock_shared() noexcept { this->unlock(); }

    [[nodiscard]] Release unlock_shared_checked() noexcept { return this->unlock_checked(); }

    [[nodiscard]] Lease acquire_shared() const requires detail::ClientOrQuorum<Backend> {
        return detail::block_on(async_acquire_shared());
    }

    template <class Rep, class Period>
    [[nodiscard]] std::optional<Lease> try_acquire_shared_for(std::chrono::duration<Rep, Period> timeout,
                                                              std::stop_token stop = {}) const
        requires detail::ClientOrQuorum<Backend> {
        return detail::block_on(detail::trying(this->lockable(), detail::Mode::shared,
                                               detail::Wait::lasting(timeout, std::move(stop))));
    }

    Operation<Lease> async_acquire_shared() const requires detail::ClientOrQuorum<Backend> {
        return detail::acquiring(this->lockable(), detail::Mode::shared);
    }

    template <class Rep, class Period>
    Operation<std::optional<Lease>> async_try_acquire_shared_for(std::chrono::duration<Rep, Period> timeout,
                                                                 std::stop_token stop = {}) const
        requires detail::ClientOrQuorum<Backend> {
        return detail::trying(this->lockable(), detail::Mode::shared,
                              detail::async_wait(timeout, std::move(stop)));
    }

private:
    [[nodiscard]] bool read(detail::Wait wait) {
        return this->lockable().lock(detail::Mode::shared, std::move(wait));
    }
};

template <detail::ClientOrQuorum Backend>
SharedMutex(const Backend&, std::string_view, const Options& = {}) -> SharedMutex<Backend>;
SharedMutex(redisContext*, std::string_view, std::chrono::milliseconds) -> SharedMutex<Connection>;

}  // namespace redlock
