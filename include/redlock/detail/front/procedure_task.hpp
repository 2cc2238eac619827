// Runs a procedure for a caller: on the caller's thread, or in the background with a handler to follow.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <redlock/detail/front/engine.hpp>
#include <redlock/detail/interface.hpp>
#include <stop_token>
#include <utility>

namespace redlock::detail {

/// The action of a std::stop_callback, which must be made and destroyed with the loop unlocked.
struct CancelProcedure {
    Engine& engine;
    Procedure& procedure;

    void operator()() const noexcept {
        if (engine.inherited()) return;
        const Section section{engine.loop};
        procedure.cancel();
    }
};

/// It must not be destroyed with the loop locked.
template <class = void>
class ProcedureTask : public Task, public std::enable_shared_from_this<Task>, private Observer, private Job {
public:
    ~ProcedureTask() override {
        if (receiver_ && !completed_) engine_->handler_done();  // The executor has dropped it.
    }

    Outcome& run() final {
        engine_->refuse_if_inherited();
        prepare();
        {
            Blocker blocker{engine_->loop};
            blocker_ = &blocker;
            const Section section{engine_->loop};
            engine_->loop.start_background();
            launch();
            blocker.await(*procedure_);
        }
        conclude();
        if (error_) std::rethrow_exception(error_);
        return outcome_;
    }

    void start(std::unique_ptr<Receiver> receiver) final {
        engine_->refuse_if_inherited();
        prepare();
        const std::lock_guard guard{engine_->loop};
        engine_->start_threads();
        receiver_ = std::move(receiver);
        self_ = shared_from_this();
        engine_->loop.operation_started();
        launch();
        engine_->loop.hand_off_burst();
    }

    void cancel() noexcept final {
        if (procedure_) CancelProcedure{*engine_, *procedure_}();
    }

protected:
    ProcedureTask(std::shared_ptr<Engine> engine, SharedSpecs specs) noexcept
        : engine_{std::move(engine)}, specs_{std::move(specs)} {}

    /// The loop is not locked.
    [[nodiscard]] virtual std::unique_ptr<Procedure> make_procedure() = 0;
    [[nodiscard]] virtual std::stop_token stop_token() const noexcept { return {}; }
    /// With the loop locked, just before the procedure starts.
    virtual void before_start() noexcept {}
    /// With the loop locked, once the procedure has succeeded.
    virtual void collect(Outcome& outcome) = 0;
    /// Tells on_event, on the thread that gets the result.
    virtual void announce(const Outcome& /*outcome*/, const std::exception_ptr& /*error*/) noexcept {}

    [[nodiscard]] const std::shared_ptr<Engine>& engine() const noexcept { return engine_; }
    [[nodiscard]] const SharedSpecs& specs() const noexcept { return specs_; }
    [[nodiscard]] Procedure& procedure() const noexcept { return *procedure_; }
    [[nodiscard]] bool is_asynchronous() const noexcept { return blocker_ == nullptr; }

private:
    void prepare() {
        procedure_ = make_procedure();
        if (std::stop_token stop = stop_token(); stop.stop_possible()) {
            on_stop_ = std::make_unique<std::stop_callback<CancelProcedure>>(
                std::move(stop), CancelProcedure{*engine_, *procedure_});
        }
    }

    void launch() {
        before_start();
        procedure_->start(*this);
    }

    void on_done() noexcept override {
        error_ = procedure_->error();
        try {
            if (!error_) collect(outcome_);
        } catch (const std::bad_alloc&) {
            error_ = std::current_exception();
        }
        if (blocker_ != nullptr) return blocker_->on_done();
        engine_->loop.operation_ended();
        engine_->post_handler(*this);
    }

    void on_next_in_line() noexcept override {
        if (blocker_ != nullptr) blocker_->on_next_in_line();
    }

    void conclude() noexcept {
        on_stop_.reset();
        try {
            throw_if_failed(error_, specs_->front().name);
        } catch (...) {
            error_ = std::current_exception();
        }
        announce(outcome_, error_);
    }

    /// On the callback thread. Even an executor is called from here, since it may run its work on the spot.
    void run_job() noexcept override {
        const SharedTask self = std::move(self_);
        try {
            const bool has_own = receiver_->has_executor();
            if (!has_own && !engine_->executor) return complete();
            std::function<void()> completion = [this, self] { complete(); };
            has_own ? receiver_->post(std::move(completion)) : engine_->executor(std::move(completion));
        } catch (...) {
            complete();  // The executor has refused it, and the handler is still owed.
        }
    }

    void complete() {
        if (completed_.exchange(true)) return;
        struct Done {
            Engine& engine;
            ~Done() { engine.handler_done(); }
        } const done{*engine_};
        conclude();
        receiver_->complete(error_, outcome_);
    }

    std::shared_ptr<Engine> engine_;
    SharedSpecs specs_;
    std::unique_ptr<Procedure> procedure_;
    std::unique_ptr<std::stop_callback<CancelProcedure>> on_stop_;
    Outcome outcome_;
    std::exception_ptr error_;
    Blocker* blocker_ = nullptr;
    std::unique_ptr<Receiver> receiver_;
    SharedTask self_;  ///< From start() until the callback thread has it.
    std::atomic<bool> completed_{false};
};

}  // namespace redlock::detail
