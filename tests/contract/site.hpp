#pragma once

#include <hiredis/hiredis.h>

#include <memory>
#include <redlock/client.hpp>
#include <redlock/quorum.hpp>
#include <variant>

#include "support/server.hpp"

namespace contract {

using Context = std::unique_ptr<redisContext, void (*)(redisContext*)>;

[[nodiscard]] inline Context open_context(const support::Server& server) {
    return {::redisConnect("127.0.0.1", server.port()), &::redisFree};
}

/// What one process of an application makes its locks from. With a server, each lock borrows a new context.
struct Site {
    std::variant<redlock::Client, redlock::Quorum, const support::Server*> backend;

    [[nodiscard]] const redlock::Client& client() const { return std::get<redlock::Client>(backend); }
};

}  // namespace contract
