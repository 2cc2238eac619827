// SharedMutex: many readers or one writer, for std::shared_lock and std::unique_lock.
//
// Each reader has a lease of its own, so a dead one expires while the others renew. Readers and writers are
// served in arrival order, and neither starves. Without a queue (fair = false, or a Quorum), a waiting writer
// keeps new readers out. A writer is exactly a Mutex of the same name, so readers exclude that too.
//
// held(), lost(), extend(), fence() and command_if_held() speak of the calling thread's hold, in either mode.
// There is no upgrade: lock() by a reader throws resource_deadlock_would_occur, and so does lock_shared() by
// the writer, or by a reader that would have to wait. The rest is as <redlock/mutex.hpp> says.
#pragma once

#include <chrono>
#include <memory>
#include <redlock/detail/basic_mutex.hpp>
#include <stop_token>
#include <string_view>
#include <utility>

namespace redlock {

template <class Backend = Client>
class SharedMutex : public detail::NamedMutex<Backend> {
public:
    using detail::NamedMutex<Backend>::NamedMutex;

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

private:
    [[nodiscard]] bool read(detail::Wait wait) {
        return this->state().acquire({&reading_, 1}, std::move(wait), detail::Reentry::refused);
    }

    detail::SharedTerms reading_ = std::make_shared<const detail::Terms>(
        detail::Terms{this->name(), this->terms().options, detail::Access::reader});
};

template <detail::ClientOrQuorum Backend>
SharedMutex(const Backend&, std::string_view, const Options& = {}) -> SharedMutex<Backend>;
SharedMutex(redisContext*, std::string_view, std::chrono::milliseconds)->SharedMutex<Connection>;

}  // namespace redlock
