// For how long a server has left requests unanswered. These are pure decisions.
#pragma once

#include <redlock/detail/base/time.hpp>

namespace redlock::detail {

/// A silence goes on over a new connection, so that a dead server is not waited for again and again. But the
/// server may be back by then. So the time in which it was not asked does not count, and a failure is
/// remembered only for ten times as long as it took to find: long after a timeout, and hardly after a
/// refusal.
class Silence {
public:
    /// When it began, as if it had had no gaps; `never` if the server owes no answer.
    [[nodiscard]] Instant since() const noexcept { return since_; }

    /// The server owes an answer.
    void begin(Instant now) noexcept {
        if (since_ != never) return;
        asked_at_ = now;
        since_ = now < forget_at_ ? now - so_far_ : now;
    }

    /// The connection has failed, so the server owes nothing until it is asked again.
    void suspend(Instant now) noexcept {
        if (since_ == never) return;
        so_far_ = now - since_;
        forget_at_ = now + memory_factor * (now - asked_at_);
        since_ = never;
    }

    /// The server has answered.
    void end() noexcept { *this = {}; }

private:
    static constexpr int memory_factor = 10;

    Instant since_ = never;
    Instant asked_at_{};
    Instant forget_at_{};
    Duration so_far_{};
};

}  // namespace redlock::detail
