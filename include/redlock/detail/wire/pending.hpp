// A result that a thread waits for, and may stop waiting for.
#pragma once

#include <memory>
#include <optional>
#include <redlock/detail/wire/reactor.hpp>
#include <redlock/detail/wire/result.hpp>
#include <utility>

namespace redlock::detail {

/// Made and destroyed with the reactor locked.
class Pending {
public:
    Pending(Reactor& reactor, Waker& waker) : slot_{std::make_shared<Slot>(Slot{&reactor, &waker, {}})} {}
    Pending(const Pending&) = delete;
    Pending& operator=(const Pending&) = delete;
    ~Pending() { slot_->waker = nullptr; }

    /// Delivers the result here, and signals the waker.
    [[nodiscard]] Completion completion() const {
        return [slot = slot_](Result result) {
            if (slot->waker == nullptr) return;
            slot->result = std::move(result);
            slot->reactor->signal(*slot->waker);
        };
    }

    [[nodiscard]] bool ready() const noexcept { return slot_->result.has_value(); }
    [[nodiscard]] std::optional<Result> take() noexcept { return std::move(slot_->result); }

    /// For a request that has a timeout of its own.
    [[nodiscard]] Result await() {
        while (!slot_->result) slot_->reactor->wait(*slot_->waker, never);
        return std::move(*slot_->result);
    }

private:
    struct Slot {
        Reactor* reactor;
        Waker* waker;
        std::optional<Result> result;
    };

    std::shared_ptr<Slot> slot_;
};

}  // namespace redlock::detail
