// Everything behind one Client, Quorum or borrowed context. Every lock made from one keeps it alive.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <redlock/detail/base/fork.hpp>
#include <redlock/detail/lease/local_queue.hpp>
#include <redlock/detail/lease/releaser.hpp>
#include <redlock/detail/wire/pending.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

/// Whether a request whose outcome is unknown may be sent again.
enum class Resend { safe, unsafe };

class Engine final : public Context, public RouteListener {
public:
    /// `open` sets the engine's route, with the reactor locked, or throws a Failure.
    [[nodiscard]] static std::shared_ptr<Engine> make(Resources resources, const ClientOptions& options,
                                                      const std::function<void(Engine&)>& open) {
        try {
            std::shared_ptr<Engine> engine{new Engine{resources, options}, dispose};
            const Visit visit{engine->reactor};
            open(*engine);
            if (engine->reactor.awaits_replies()) engine->reactor.start_background();
            return engine;
        } catch (const Failure& failure) {
            throw failure.to_error();
        }
    }

    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    ~Engine() override {
        {
            const Visit visit{reactor};
            releaser.drain();
        }
        reactor.stop_background();
    }

    /// In a forked child nothing of the engine may be touched, not even its mutex.
    [[nodiscard]] bool inherited() const noexcept { return generation_ != forks_.generation(); }

    void refuse_if_inherited() const {
        if (!inherited()) return;
        throw Error{Errc::refused,
                    "redlock: this client or lock was made before fork(), and belongs to the parent process; "
                    "make a new one in the child"};
    }

    /// Runs `work` with the reactor locked, and turns its Failure into the Error of the lock `name`.
    template <class Work>
    auto run(std::string_view name, Work work) {
        refuse_if_inherited();
        const Visit visit{reactor};
        try {
            reactor.start_background();
            return work();
        } catch (const Failure& failure) {
            throw failure.to_error(name);
        }
    }

    /// Sends `request` until it is answered, or has no chance of that by `deadline`.
    [[nodiscard]] Result call(const SharedRequest& request, Instant deadline, Resend resend) {
        Waker waker;
        for (int failures = 1;; ++failures) {
            Pending pending{reactor, waker};
            route->send(request, pending.completion());
            const Instant cutoff =
                resend == Resend::safe ? std::max(deadline, Clock::now()) + request_grace : never;
            while (!pending.ready() && Clock::now() < cutoff) reactor.wait(waker, cutoff);
            Result result =
                pending.take().value_or(Result::failed(Fate::unknown, silence(request->first_key())));
            const bool may_have_run = result.fate == Fate::unknown || result.fate == Fate::voided;
            const Instant retry_at = Clock::now() + jittered(retry_pause(failures));
            if (!result.failure || !result.failure->transient() || retry_at >= deadline ||
                (may_have_run && resend == Resend::unsafe)) {
                return result;
            }
            while (Clock::now() < retry_at) reactor.wait(waker, retry_at);
        }
    }

    /// A whole public call that is one request about the lock `name`, with the reactor unlocked.
    Result ask(std::string_view name, const SharedRequest& request, Millis timeout, Resend resend) {
        return run(name, [&] {
            Result result = call(request, Clock::now() + timeout, resend);
            if (result.failure) throw Failure{*result.failure};
            return result;
        });
    }

    Releaser releaser{*this};
    LocalQueue local_queue{*this};
    /// Threads that wait for a lock object whose holder has lost its lease. Any unlock wakes them.
    std::vector<Waker*> object_waiters;

private:
    Engine(Resources resources, const ClientOptions& options) : Context{resources, options} {}

    static void dispose(Engine* engine) {
        if (engine->inherited()) return ForkGuard::instance().bury(engine);
        delete engine;
    }

    void on_hand_over(std::string_view token, std::string_view name) override {
        lanes.policy().saw_hand_over();
        if (const auto claim = claims.find(token); claim != claims.end()) {
            return claim->second->on_hand_over();
        }
        // Nobody waits under this token any more, so the lock goes on to the next waiter.
        if (!leases.contains(token)) releaser.start({.name = std::string{name}}, token, {});
    }

    void on_mailbox_change() override {
        for (const auto& [token, claim] : claims) claim->on_mailbox_change();
    }

    void on_disconnect() override {
        constexpr std::chrono::microseconds spacing{10};  // Many leases must not swamp a server that is back.
        Instant when = Clock::now();
        for (const auto& [token, claim] : claims) claim->verify_by(when);
        for (const auto& [token, lease] : leases) lease->verify_by(when += spacing);
    }

    void on_reconnect(const std::string& server) override {
        if (reporter.listening()) reporter.post({.kind = Event::Kind::reconnected, .server = server});
    }

    const ForkGuard& forks_ = ForkGuard::instance();
    unsigned generation_ = forks_.generation();
};

/// The base of the backends. Copies share the engine, and a move is a copy, so that none is ever empty.
class EngineHandle {
public:
    EngineHandle(const EngineHandle&) = default;
    EngineHandle& operator=(const EngineHandle&) = default;

    friend const std::shared_ptr<Engine>& engine_of(const EngineHandle& handle) noexcept {
        return handle.engine_;
    }

protected:
    explicit EngineHandle(std::shared_ptr<Engine> engine) noexcept : engine_{std::move(engine)} {}
    ~EngineHandle() = default;

private:
    std::shared_ptr<Engine> engine_;
};

}  // namespace redlock::detail
