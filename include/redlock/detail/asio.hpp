// async_run() for both flavours of Asio. <redlock/asio.hpp> gives its contract. The parameter `Asio` names
// the few things that are needed from one flavour's namespace.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <redlock/operation.hpp>
#include <type_traits>
#include <unordered_set>
#include <utility>

namespace redlock::detail {

class PendingHandler : public Polymorphic {
public:
    /// Cancels the operation, and destroys the handler without calling it.
    virtual void abandon() noexcept = 0;
};

/// The handlers that wait to run in one execution context. When that is destroyed they go with it, as those
/// of Asio's own operations do.
template <class Asio>
class PendingHandlers final : public Asio::Context::service {
public:
    static inline typename Asio::Context::id id;

    explicit PendingHandlers(Asio::Context& context) : Asio::Context::service{context} {}

    void add(std::shared_ptr<PendingHandler> handler) {
        const std::lock_guard guard{mutex_};
        handlers_.insert(std::move(handler));
    }

    void remove(const std::shared_ptr<PendingHandler>& handler) noexcept {
        const std::lock_guard guard{mutex_};
        handlers_.erase(handler);
    }

private:
    void shutdown() override {
        std::unique_lock guard{mutex_};
        const auto handlers = std::exchange(handlers_, {});
        guard.unlock();
        for (const std::shared_ptr<PendingHandler>& handler : handlers) handler->abandon();
    }

    std::mutex mutex_;
    std::unordered_set<std::shared_ptr<PendingHandler>> handlers_;
};

/// A handler, which its operation, its context and its cancellation slot all have to reach.
template <class Asio, class Handler>
class SharedHandler final : public PendingHandler,
                            public std::enable_shared_from_this<SharedHandler<Asio, Handler>> {
public:
    struct Waiting {
        decltype(Asio::keep_running(std::declval<const Handler&>())) work;
        Handler handler;
    };

    SharedHandler(const SharedTask& task, Handler handler)
        : task_{task}, waiting_{Waiting{Asio::keep_running(handler), std::move(handler)}} {}

    /// Call it once, before the operation starts.
    void attach() {
        // An executor that names no context, such as a type-erased one, has to outlive the operation.
        if constexpr (requires { Asio::context_of(waiting_->work.get_executor()); }) {
            service_ = &Asio::template service<PendingHandlers<Asio>>(
                Asio::context_of(waiting_->work.get_executor()));
            service_->add(this->shared_from_this());
        }
        auto slot = Asio::cancellation_slot(waiting_->handler);
        if (slot.is_connected()) {
            slot.assign([self = this->shared_from_this()](auto /*type*/) { self->cancel(); });
        }
    }

    [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }

    /// The lock keeps the context from being destroyed meanwhile.
    void post(std::function<void()> completion) {
        const std::lock_guard guard{mutex_};
        if (waiting_) Asio::post(waiting_->work.get_executor(), std::move(completion));
    }

    /// Only the first call gets the handler.
    [[nodiscard]] std::optional<Waiting> take() noexcept {
        const std::lock_guard guard{mutex_};
        if (service_ != nullptr) std::exchange(service_, nullptr)->remove(this->shared_from_this());
        std::optional<Waiting> taken = std::move(waiting_);
        waiting_.reset();
        return taken;
    }

    void abandon() noexcept override {
        if (take()) cancel();
    }

private:
    void cancel() noexcept {
        cancelled_ = true;
        if (const SharedTask task = task_.lock()) task->cancel();
    }

    std::weak_ptr<Task> task_;
    std::atomic<bool> cancelled_{false};
    std::mutex mutex_;
    std::optional<Waiting> waiting_;
    PendingHandlers<Asio>* service_ = nullptr;
};

template <class Asio, class T, class Handler>
class AsioReceiver final : public Receiver {
public:
    AsioReceiver(const TypedTask<T>& task, Handler handler)
        : result_{task.result},
          shared_{std::make_shared<SharedHandler<Asio, Handler>>(task.task, std::move(handler))} {}

    ~AsioReceiver() override { static_cast<void>(shared_->take()); }

    void attach() { shared_->attach(); }

    [[nodiscard]] bool has_executor() const noexcept override { return true; }
    void post(std::function<void()> completion) override { shared_->post(std::move(completion)); }

    void complete(std::exception_ptr error, Outcome& outcome) override {
        auto waiting = shared_->take();
        if (!waiting) return;
        Asio::cancellation_slot(waiting->handler).clear();
        T value = error ? T{} : result_(outcome);
        if (shared_->cancelled()) {
            value = T{};  // A grant that has crossed with the cancellation is released.
            error = Asio::aborted();
        }
        std::move(waiting->handler)(std::move(error), std::move(value));
    }

private:
    T (*result_)(Outcome&);
    std::shared_ptr<SharedHandler<Asio, Handler>> shared_;
};

template <class Asio>
struct AsioInitiation {
    template <class Handler, class T>
    void operator()(Handler&& handler, Operation<T> operation) const {
        const TypedTask<T> task = take_task(operation);
        auto receiver = std::make_unique<AsioReceiver<Asio, T, std::decay_t<Handler>>>(
            task, std::forward<Handler>(handler));
        receiver->attach();
        task.task->start(std::move(receiver));
    }
};

}  // namespace redlock::detail
