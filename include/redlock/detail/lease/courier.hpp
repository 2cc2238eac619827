// Runs user callbacks off the threads that renew, on threads that exist only while there is work.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <redlock/detail/base/clock.hpp>
#include <redlock/detail/base/signals.hpp>
#include <system_error>
#include <thread>
#include <utility>

namespace redlock::detail {

enum class Delivery {
    in_order,  ///< On one thread.
    promptly,  ///< A task that takes long is left its thread, and another goes on with the rest.
};

class Courier {
public:
    explicit Courier(Delivery delivery) noexcept : delivery_{delivery} {}
    Courier(const Courier&) = delete;
    Courier& operator=(const Courier&) = delete;

    /// Waits for every task, unless it is a task that destroys the courier.
    ~Courier() {
        if (!office_ || serving() == office_.get()) return;
        std::unique_lock guard{office_->mutex};
        office_->closed.wait(guard, [this] { return office_->threads == 0; });
    }

    /// Calls must not overlap. `task` must not throw.
    void post(std::function<void()> task) {
        if (!office_) office_ = std::make_shared<Office>(delivery_);
        const std::lock_guard guard{office_->mutex};
        office_->tasks.push_back(std::move(task));
        hire(office_);
    }

    [[nodiscard]] std::size_t backlog() const {
        if (!office_) return 0;
        const std::lock_guard guard{office_->mutex};
        return office_->tasks.size() + office_->running;
    }

private:
    struct Office {
        explicit Office(Delivery how) : delivery{how} {}

        Delivery delivery;
        std::mutex mutex;
        std::condition_variable closed;
        std::deque<std::function<void()>> tasks;
        std::size_t threads = 0;
        std::size_t running = 0;
        std::size_t started = 0;
    };

    [[gnu::visibility("default")]] static const Office*& serving() noexcept {
        static thread_local const Office* office = nullptr;
        return office;
    }

    /// With the office locked: sees to it that a thread will come for the waiting tasks.
    static void hire(const std::shared_ptr<Office>& office) {
        const std::size_t available =
            office->threads - (office->delivery == Delivery::promptly ? office->running : 0);
        if (office->tasks.empty() || available > 0) return;
        try {
            start_thread([office] { work(office); }).detach();
            ++office->threads;
        } catch (const std::system_error&) {
            return;  // The tasks wait for a thread that is running, or for the next post().
        }
    }

    static void work(const std::shared_ptr<Office>& office) {
        serving() = office.get();
        std::unique_lock guard{office->mutex};
        // Stands by for as long as the others get through the tasks.
        for (std::size_t seen = 0;
             office->running > 0 && !office->tasks.empty() && seen != office->started;) {
            seen = office->started;
            guard.unlock();
            std::this_thread::sleep_for(std::chrono::microseconds{250});
            guard.lock();
        }
        while (!office->tasks.empty()) {
            std::function<void()> task = std::move(office->tasks.front());
            office->tasks.pop_front();
            ++office->started;
            ++office->running;
            hire(office);
            guard.unlock();
            std::exchange(task, nullptr)();
            guard.lock();
            --office->running;
            if (office->threads > office->running + 2) break;  // One to work and one to stand by are enough.
        }
        --office->threads;
        office->closed.notify_all();
    }

    Delivery delivery_;
    std::shared_ptr<Office> office_;
};

}  // namespace redlock::detail
