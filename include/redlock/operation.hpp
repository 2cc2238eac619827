// Operation<T>: what every async_ call returns. It does nothing until you await it or start it.
//
//     redlock::Lease lease = co_await stock.async_acquire();
//     stock.async_acquire().start([](std::exception_ptr error, redlock::Lease lease) { ... });
//
// For Asio, see <redlock/asio.hpp>. An operation owns its arguments and keeps its client alive. It can be
// moved, and it can be awaited or started once. Starting it never blocks, whatever the server does.
//
// The handler, or the rest of the coroutine, runs exactly once. It runs on ClientOptions::executor, or else
// on the client's one callback thread, where a handler that blocks delays other handlers but no renewal. It
// never runs inside the call that started the operation, or under a lock of the library's.
//
// Destroying a coroutine while it awaits an operation cancels the operation. If the lock was granted at that
// very moment, it is released.
#pragma once

#include <atomic>
#include <coroutine>
#include <exception>
#include <memory>
#include <redlock/detail/interface.hpp>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace redlock {

template <class T>
class Operation;

namespace detail {

/// A task, and how to make its result.
template <class T>
struct TypedTask {
    SharedTask task;
    T (*result)(Outcome&);
};

/// Leaves the operation empty.
template <class T>
TypedTask<T> take_task(Operation<T>& operation) {
    if (!operation.task_.task) {
        throw std::invalid_argument{"redlock: this operation was started before, or moved from"};
    }
    return std::move(operation.task_);
}

template <class T, class Handler>
class HandlerReceiver final : public Receiver {
public:
    HandlerReceiver(T (*result)(Outcome&), Handler handler) : result_{result}, handler_{std::move(handler)} {}

    void complete(std::exception_ptr error, Outcome& outcome) override {
        T value = error ? T{} : result_(outcome);
        try {
            std::move(handler_)(std::move(error), std::move(value));
        } catch (...) {
            return;  // There is no caller to throw to.
        }
    }

private:
    T (*result_)(Outcome&);
    Handler handler_;
};

/// Resumes a coroutine, unless that has been destroyed.
struct Resumer final : Receiver {
    explicit Resumer(std::coroutine_handle<> waiting) noexcept : coroutine{waiting} {}

    void complete(std::exception_ptr failure, Outcome& result) override {
        if (claimed.exchange(true)) return;
        error = std::move(failure);
        outcome = &result;
        coroutine.resume();
    }

    std::coroutine_handle<> coroutine;
    std::atomic<bool> claimed{false};  ///< By the completion or by the awaiter's end, whichever comes first.
    std::exception_ptr error;
    Outcome* outcome = nullptr;
};

template <class T>
class Awaiter {
public:
    explicit Awaiter(TypedTask<T> task) noexcept : task_{std::move(task)} {}
    Awaiter(Awaiter&& other) noexcept : task_{std::move(other.task_)} {}

    ~Awaiter() {
        if (resumer_ != nullptr && !resumer_->claimed.exchange(true)) task_.task->cancel();
    }

    /// A call on a lease that holds nothing has no client, and so no executor to come back through.
    [[nodiscard]] bool await_ready() const noexcept { return task_.task->is_finished(); }

    void await_suspend(std::coroutine_handle<> coroutine) {
        auto resumer = std::make_unique<Resumer>(coroutine);
        resumer_ = resumer.get();
        try {
            // The coroutine may resume, and destroy this awaiter, before start() has returned.
            SharedTask{task_.task}->start(std::move(resumer));
        } catch (...) {
            resumer_ = nullptr;
            throw;
        }
    }

    T await_resume() {
        if (resumer_ == nullptr) return task_.result(task_.task->run());
        if (resumer_->error) std::rethrow_exception(resumer_->error);
        return task_.result(*resumer_->outcome);
    }

private:
    TypedTask<T> task_;
    Resumer* resumer_ = nullptr;  ///< The task owns it.
};

}  // namespace detail

template <class T>
class [[nodiscard]] Operation {
public:
    explicit Operation(detail::TypedTask<T> task) noexcept : task_{std::move(task)} {}
    Operation(Operation&&) noexcept = default;
    Operation& operator=(Operation&&) noexcept = default;

    /// Calls `handler(error, value)` later. If `error` is set, `value` is empty. The handler may be
    /// move-only, and an exception that it throws is dropped.
    template <class Handler>
    void start(Handler handler) {
        static_assert(std::is_invocable_v<Handler, std::exception_ptr, T>,
                      "the handler must take a std::exception_ptr and the operation's result");
        const detail::TypedTask<T> task = detail::take_task(*this);
        task.task->start(
            std::make_unique<detail::HandlerReceiver<T, Handler>>(task.result, std::move(handler)));
    }

    /// Gives the result, or throws what the blocking call would.
    [[nodiscard]] detail::Awaiter<T> operator co_await() {
        return detail::Awaiter<T>{detail::take_task(*this)};
    }

private:
    friend detail::TypedTask<T> detail::take_task<T>(Operation&);

    detail::TypedTask<T> task_;
};

namespace detail {

/// Runs an operation on the calling thread. Every blocking call is this, over its asynchronous twin.
template <class T>
T block_on(Operation<T> operation) {
    const TypedTask<T> task = take_task(operation);
    return task.result(task.task->run());
}

}  // namespace detail
}  // namespace redlock
