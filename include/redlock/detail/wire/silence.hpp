// For how long a server has left requests unanswered. These are pure decisions.
#pragma once

#include <algorithm>
#include <redlock/detail/base/time.hpp>

namespace redlock::detail {

/// A silence goes on over a new connection, so that a dead server is not waited for again and again. The time
/// between two attempts does not count, and the server may have come back in it.
class Silence {
public:
    /// When it began, as if it had had no gaps; `never` if the server owes no answer.
    [[nodiscard]] Instant since() const noexcept { return since_; }

    /// Until then, a server that has come back may still be connecting, however long its silence.
    [[nodiscard]] Instant excused_until() const noexcept { return excused_until_; }

    /// The server owes an answer. An attempt that closely follows a failure is excused only briefly.
    void begin(Instant now) noexcept {
        if (since_ != never) return;
        since_ = now - so_far_;
        excused_until_ = now + std::min<Duration>(now - failed_at_, longest_excuse);
    }

    /// A reply has come in a handshake. That is a sign of life, unless such a reply has led nowhere before.
    void see_handshake(Instant now) noexcept {
        if (handshake_ == Handshake::has_failed) return;
        handshake_ = Handshake::under_way;
        since_ = now;
    }

    /// The connection has failed, so the server owes nothing until it is asked again.
    void suspend(Instant now) noexcept {
        if (since_ == never) return;
        so_far_ = now - since_;
        failed_at_ = now;
        if (handshake_ == Handshake::under_way) handshake_ = Handshake::has_failed;
        since_ = never;
    }

    /// The server has answered.
    void end() noexcept { *this = {}; }

private:
    enum class Handshake { unanswered, under_way, has_failed };

    /// It fits into the time that a timed wait allows for its last request.
    static constexpr Millis longest_excuse{150};

    Instant since_ = never;
    Instant excused_until_{};
    Instant failed_at_{};
    Duration so_far_{};
    Handshake handshake_ = Handshake::unanswered;
};

}  // namespace redlock::detail
