// Client: the usual backend, for one server, a Sentinel service or a Cluster.
//
//     redis://[[user]:password@]host[:port][/db]      one server, or any node of a Cluster
//     rediss://...                                    the same over TLS; include <redlock/tls.hpp>
//     unix:///path/to/socket
//     redis+sentinel://host:port,host:port/service[/db]
//
// The constructor connects, so a wrong address or password, a replica, or a server that may evict locks
// throws Error there. Afterwards the client reconnects by itself.
//
// It is thread-safe. Copies, and the locks made from it, share its connections and keep them open. The last
// of them to go waits up to command_timeout for releases that are still on their way. After fork(), the child
// must make a client of its own: an inherited one throws, and leaves the parent's locks alone.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <redlock/detail/lease/engine.hpp>
#include <redlock/detail/route/open.hpp>
#include <redlock/detail/route/url.hpp>
#include <redlock/error.hpp>
#include <redlock/options.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace redlock {

/// What Client::inspect() saw. Of several readers or permits, it describes the one that expires first.
struct LockInfo {
    std::string name{};
    bool held = false;
    std::size_t holders = 0;
    std::string token{};
    std::string host{};                                    ///< Empty if another library holds it.
    std::optional<int> pid{};                              ///< Likewise.
    std::optional<std::chrono::milliseconds> time_left{};  ///< Empty if it is free, or never expires.
    std::size_t waiters =
        0;  ///< In the server's queue, where a client's threads waiting for a mutex are one.
};

class Client : public detail::EngineHandle {
public:
    explicit Client(std::string_view url, const ClientOptions& options = {})
        : EngineHandle{connect(detail::with_tls(detail::read_url(url, options)))} {}

    /// Null, as from an unset environment variable, is refused as an empty URL.
    explicit Client(const char* url, const ClientOptions& options = {})
        : Client{std::string_view{url != nullptr ? url : ""}, options} {}

    /// Who holds `name`, for an operator.
    [[nodiscard]] LockInfo inspect(std::string_view name) const {
        detail::check_name(name);
        const detail::Result result = call(detail::requests::inspect(name), detail::Resend::safe);
        const detail::ReplyView facts = result.view();
        detail::Signer signer = detail::signer_of(facts[1].text());
        LockInfo info{.name = std::string{name},
                      .held = facts[0].number() > 0,
                      .holders = static_cast<std::size_t>(facts[0].number()),
                      .token = std::string{facts[1].text()},
                      .host = std::move(signer.host),
                      .pid = signer.pid,
                      .waiters = static_cast<std::size_t>(facts[3].number())};
        if (facts[2].number() >= 0) info.time_left = std::chrono::milliseconds{facts[2].number()};
        return info;
    }

    /// Takes the lock from the holder that was inspected, if that still has it, and returns whether it did.
    /// The next waiter gets it at once, while the old holder learns of the loss at its next renewal: break
    /// only a holder that is dead or fenced.
    bool break_lock(const LockInfo& inspected) const {
        detail::check_name(inspected.name);
        return inspected.held && call(detail::requests::release({.name = inspected.name}, inspected.token),
                                      detail::Resend::unsafe)
                                     .view()
                                     .affirms();
    }

private:
    static std::shared_ptr<detail::Engine> connect(const detail::Settings& settings) {
        return detail::Engine::make(detail::Resources::own, settings.options, [&](detail::Engine& engine) {
            engine.network = std::make_unique<detail::Network>(
                detail::Network{engine.reactor, engine.lanes, engine, settings});
            engine.route = detail::open_route(*engine.network);
        });
    }

    [[nodiscard]] detail::Result call(const detail::SharedRequest& request, detail::Resend resend) const {
        detail::Engine& engine = *engine_of(*this);
        return engine.ask(request->first_key(), request, engine.command_timeout, resend);
    }
};

}  // namespace redlock
