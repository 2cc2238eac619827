// A route takes a request to wherever its lock lives. Each kind of deployment is one.
#pragma once

#include <optional>
#include <redlock/detail/route/settings.hpp>
#include <redlock/detail/script/requests.hpp>
#include <redlock/detail/wire/lanes.hpp>
#include <redlock/detail/wire/result.hpp>
#include <string>
#include <string_view>

namespace redlock::detail {

/// What a route tells without being asked. Like a Completion, it runs with the reactor locked.
class RouteListener {
public:
    RouteListener() = default;
    RouteListener(const RouteListener&) = delete;
    RouteListener& operator=(const RouteListener&) = delete;
    virtual ~RouteListener() = default;

    virtual void on_hand_over(std::string_view token, std::string_view name) = 0;
    /// Route::mailbox() may now give another answer.
    virtual void on_mailbox_change() = 0;
    /// A server may have lost its locks.
    virtual void on_disconnect() = 0;
    virtual void on_reconnect(const std::string& server) = 0;
};

/// What the connections to one deployment share.
struct Network {
    Reactor& reactor;
    Lanes& lanes;
    RouteListener& listener;
    Settings settings;
};

/// Every member needs the reactor locked.
class Route {
public:
    Route() = default;
    Route(const Route&) = delete;
    Route& operator=(const Route&) = delete;
    virtual ~Route() = default;

    /// Ends in bounded time, and never inside this call. It resends only what is known not to have run.
    virtual void send(SharedRequest request, Completion done) = 0;

    /// Where hand-overs of `name` reach this client, subscribing if need be; nothing while that is under way.
    [[nodiscard]] virtual std::optional<Mailbox> mailbox(std::string_view /*name*/) { return Mailbox{}; }

    /// Until when servers may still be working on requests that have already been decided without them.
    [[nodiscard]] virtual Instant stragglers_due() const { return {}; }

    /// Whether answers come from several servers, which share no queue and no counter.
    [[nodiscard]] virtual bool is_quorum() const noexcept { return false; }

    /// Where `name` lives, for messages.
    [[nodiscard]] virtual std::string server(std::string_view name) const = 0;
};

}  // namespace redlock::detail
