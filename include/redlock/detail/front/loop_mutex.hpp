// The one mutex that guards a client, and how threads sleep under it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <new>
#include <redlock/detail/base/list.hpp>
#include <redlock/detail/posix/condition.hpp>
#include <redlock/detail/posix/system_environment.hpp>
#include <thread>
#include <utility>

namespace redlock::detail {

/// What a thread sleeps on. It outlives the sleep, so it can be notified after the sleeper has gone.
struct Parker : Hook<Parker> {
    posix::Condition changed;
};

/// Every member but lock() needs it locked.
class LoopMutex : public ClientMutex {
public:
    ~LoopMutex() override {
        while (Parker* const parker = parkers_.pop_front()) delete parker;
    }

    void lock() noexcept final {
        if (mutex_.try_lock()) return;
        ++contenders_;
        mutex_.lock();
        --contenders_;
    }

    /// Wakes threads only now, so that they do not run straight into the mutex.
    void unlock() noexcept final {
        if (wake_count_ == 0) return mutex_.unlock();
        const std::size_t count = std::exchange(wake_count_, 0);
        const std::array parkers = to_wake_;
        mutex_.unlock();
        for (std::size_t index = 0; index < count; ++index) parkers[index]->changed.notify_all();
    }

protected:
    /// A thread with much to do would otherwise take the mutex back before any other has woken up for it.
    void let_others_lock() noexcept {
        if (contenders_ == 0) return;
        unlock();
        for (int yields = 0; yields < 64 && contenders_ > 0; ++yields) std::this_thread::yield();
        lock();
    }

    /// Sleeps until `is_over`. Meanwhile `parker` points to what wake() needs.
    template <class Condition>
    void park(Parker*& parker, const Condition& is_over) noexcept {
        Parker* own = parkers_.pop_front();
        if (own == nullptr) own = new (std::nothrow) Parker;
        parker = own != nullptr ? own : &shared_parker_;
        while (!is_over()) parker->changed.wait(mutex_);
        parker = nullptr;
        if (own != nullptr) parkers_.push_back(*own);
    }

    /// Sleeps until `parker` is woken, and at most for `longest`.
    void park_for(Parker& parker, Duration longest) noexcept { parker.changed.wait_for(mutex_, longest); }

    /// It takes effect in unlock(), and not when this thread parks.
    void wake(Parker& parker) noexcept {
        if (wake_count_ == to_wake_.size()) return parker.changed.notify_all();
        to_wake_[wake_count_++] = &parker;
    }

private:
    std::mutex mutex_;
    std::atomic<int> contenders_{0};
    List<Parker, Parker> parkers_;  ///< Owned, and not in use.
    Parker shared_parker_;          ///< For when memory has run out.
    std::array<Parker*, 64> to_wake_{};
    std::size_t wake_count_ = 0;
};

}  // namespace redlock::detail
