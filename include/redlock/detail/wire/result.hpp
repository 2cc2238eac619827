// How a request ended.
#pragma once

#include <functional>
#include <optional>
#include <redlock/detail/base/clock.hpp>
#include <redlock/detail/base/failure.hpp>
#include <redlock/detail/wire/reply.hpp>
#include <utility>

namespace redlock::detail {

enum class Fate {
    never_sent,  ///< It did not run, and never will.
    answered,    ///< The reply says what it did.
    unknown,     ///< It may have run, or may yet.
    voided,      ///< It ran, but on too few servers to count, so what it took must be given back.
};

struct Result {
    Fate fate = Fate::never_sent;
    Reply reply{};
    std::optional<Failure> failure{};

    bool replicated = false;        ///< Writes count on this server only once replicas acknowledge them.
    bool repeated = false;          ///< An earlier try at the request may have done part of its work.
    bool split = false;             ///< A quorum refused, but no majority has the lock for anyone else.
    bool server_restarted = false;  ///< This client knew the server before `server_started`.
    Instant server_started{};       ///< At the latest.

    [[nodiscard]] static Result failed(Fate fate, Failure failure) {
        return {.fate = fate, .failure = std::move(failure)};
    }

    [[nodiscard]] ReplyView view() const noexcept { return ReplyView{reply}; }
};

/// Runs exactly once, with the reactor locked, on whichever thread is moving the bytes. It must not block.
using Completion = std::function<void(Result)>;

}  // namespace redlock::detail
