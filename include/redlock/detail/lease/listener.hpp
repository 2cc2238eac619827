// A condition variable's waiter: a claim that is never granted, and ends when a notification calls it up.
#pragma once

#include <memory>
#include <optional>
#include <redlock/detail/lease/claim.hpp>
#include <redlock/detail/lease/engine.hpp>
#include <string_view>
#include <utility>

namespace redlock::detail {

class Listener {
public:
    /// `name` is the user's, for messages.
    Listener(Engine& engine, std::string_view name, const Terms& terms, const Wait& wait)
        : engine_{engine}, name_{name}, terms_{terms}, wait_{wait}, caller_{engine.reactor, wait.stop} {}
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;

    ~Listener() {
        const Visit visit{engine_.reactor};
        claim_.reset();
    }

    /// Takes a place in the queue, after which no notification can be missed. False if the wait ends first.
    [[nodiscard]] bool join() {
        return engine_.run(name_, [this] {
            Claim& claim = claim_.emplace(engine_, engine_.releaser, terms_, caller_);
            while (!claim.ask(wait_) && !claim.placed()) {
                if (!claim.pause(wait_)) return false;
            }
            return true;
        });
    }

    /// Whether a notification came. A place that has vanished counts as one, since one may have been lost.
    [[nodiscard]] bool await() {
        return engine_.run(name_, [this] {
            Claim& claim = claim_.value();
            while (claim.pause(wait_)) {
                if (!claim.ask(wait_)) continue;
                if (claim.placed()) static_cast<void>(claim.take());  // Otherwise a join may be on its way.
                return true;
            }
            return claim.leave(wait_) == Found::nothing;
        });
    }

private:
    Engine& engine_;
    std::string_view name_;
    const Terms& terms_;
    const Wait& wait_;
    Caller caller_;
    std::optional<Claim> claim_;
};

}  // namespace redlock::detail
