// Threads for the application's code, so that it never runs under a lock or delays a renewal.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <redlock/detail/base/list.hpp>
#include <redlock/detail/posix/signals.hpp>
#include <utility>

namespace redlock::detail {

/// It keeps itself alive until it has run, so posting it cannot fail.
class Job : public Hook<Job> {
public:
    virtual void run_job() noexcept = 0;
    virtual ~Job() = default;
};

using Jobs = List<Job, Job>;

enum class Priority { high, low };

/// It has one thread, unless it is told to grow. Calls to it must not overlap.
class CallbackPool {
public:
    CallbackPool() = default;
    CallbackPool(const CallbackPool&) = delete;
    CallbackPool& operator=(const CallbackPool&) = delete;

    /// Waits for every job, unless it is a job that destroys the pool.
    ~CallbackPool() {
        std::unique_lock guard{state_->mutex};
        state_->closing = true;
        state_->changed.notify_all();
        if (current() == state_.get()) return;
        state_->changed.wait(guard, [this] { return state_->threads == 0; });
        while (Job* const job = state_->pop()) job->run_job();  // No thread could be started for these.
    }

    /// Starts the first thread, if it is not there yet. That can throw.
    void start() {
        if (started_) return;
        const std::lock_guard guard{state_->mutex};
        add_thread();
        started_ = true;
    }

    void post(Jobs& jobs) noexcept {
        change_queues([&] { state_->high.append(jobs); });
    }

    /// A job that is queued already moves to the end.
    void post(Job& job, Priority priority = Priority::high) noexcept {
        change_queues([&] { (priority == Priority::high ? state_->high : state_->low).push_back(job); });
    }

    [[nodiscard]] bool has_jobs() const noexcept {
        const std::lock_guard guard{state_->mutex};
        return !state_->high.empty() || !state_->low.empty();
    }

    /// Call it every millisecond until it returns false. While jobs wait behind slow ones, it doubles the
    /// threads. If none has finished it quadruples them, since on busy cores each step takes several time
    /// slices.
    [[nodiscard]] bool grow_if_slow() noexcept {
        constexpr std::size_t jobs_of_a_quick_thread = 4;
        const std::lock_guard guard{state_->mutex};
        const std::size_t finished = std::exchange(state_->finished, 0);
        const Job* waiting = state_->high.front();
        const std::size_t busy = state_->busy;
        if (busy < state_->threads || finished >= jobs_of_a_quick_thread * busy) return waiting != nullptr;
        if (waiting == nullptr || busy == 0) return waiting != nullptr;
        try {
            add_thread();
            state_->to_add = state_->count_waiting(finished == 0 ? 3 * busy : busy) - 1;
        } catch (const std::exception&) {
            return true;  // The threads that there are will have to do.
        }
        return true;
    }

private:
    /// The threads share it, since a job may destroy the pool.
    struct State {
        [[nodiscard]] Job* pop() noexcept { return high.empty() ? low.pop_front() : high.pop_front(); }

        [[nodiscard]] std::size_t count_waiting(std::size_t at_most) const noexcept {
            std::size_t count = 0;
            for (const Job* job = high.front(); job != nullptr && count < at_most; job = high.after(*job)) {
                ++count;
            }
            return count;
        }

        std::mutex mutex;
        std::condition_variable changed;
        Jobs high;
        Jobs low;
        std::size_t threads = 0;
        std::size_t busy = 0;
        std::size_t finished = 0;
        /// New threads start these, since the caller of grow_if_slow() holds a lock that jobs may need.
        std::size_t to_add = 0;
        bool closing = false;
    };

    [[gnu::visibility("default")]] static const State*& current() noexcept {
        static thread_local const State* state = nullptr;
        return state;
    }

    template <class Change>
    void change_queues(const Change& change) noexcept {
        {
            const std::lock_guard guard{state_->mutex};
            change();
        }
        state_->changed.notify_one();
    }

    void add_thread() {
        launch(state_);
        ++state_->threads;
    }

    static void launch(const std::shared_ptr<State>& state) {
        start_thread([state] { work(state); }).detach();
    }

    static void add_the_rest(const std::shared_ptr<State>& state,
                             std::unique_lock<std::mutex>& guard) noexcept {
        while (state->to_add > 0 && !state->high.empty()) {
            --state->to_add;
            ++state->threads;
            guard.unlock();
            try {
                launch(state);
                guard.lock();
            } catch (const std::exception&) {
                guard.lock();
                --state->threads;
                break;
            }
        }
        state->to_add = 0;
    }

    static void work(const std::shared_ptr<State>& shared) noexcept {
        State& state = *shared;
        current() = &state;
        std::unique_lock guard{state.mutex};
        add_the_rest(shared, guard);
        while (true) {
            if (Job* const job = state.pop()) {
                ++state.busy;
                guard.unlock();
                job->run_job();
                guard.lock();
                --state.busy;
                ++state.finished;
            } else if (state.closing || state.threads > state.busy + 1) {
                break;
            } else {
                state.changed.wait(guard);
            }
        }
        --state.threads;
        state.changed.notify_all();
    }

    std::shared_ptr<State> state_ = std::make_shared<State>();
    bool started_ = false;
};

}  // namespace redlock::detail
