// What all the claims and leases of one client share. The reactor's mutex guards it.
#pragma once

#include <memory>
#include <redlock/detail/lease/busy_names.hpp>
#include <redlock/detail/lease/reporter.hpp>
#include <redlock/detail/route/route.hpp>
#include <redlock/options.hpp>
#include <string>
#include <string_view>
#include <unordered_map>

namespace redlock::detail {

using SharedTerms = std::shared_ptr<const Terms>;

/// A claim or a lease: something that has a token on the server.
class TokenOwner {
public:
    TokenOwner() = default;
    TokenOwner(const TokenOwner&) = delete;
    TokenOwner& operator=(const TokenOwner&) = delete;
    virtual ~TokenOwner() = default;

    virtual void on_hand_over() {}
    virtual void on_mailbox_change() {}
    /// The server may have forgotten the token, so it is worth asking by `when`.
    virtual void verify_by(Instant when) = 0;
};

struct Context {
    Context(Resources resources, const ClientOptions& options)
        : reactor{resources},
          reporter{options.on_event},
          command_timeout{options.command_timeout},
          outage_timeout{options.outage_timeout} {}

    /// The failure of a caller whose time ran out with a request still in flight.
    [[nodiscard]] Failure silence(std::string_view name) const {
        return outage("no answer in time; check the server and the network").at(route->server(name));
    }

    /// As Lanes::offer(). A quorum takes no lane, since it does not wait for all of its servers.
    template <class Send>
    void offer_lane(Instant deadline, Send send) {
        if (!reactor.has_background() || route->is_quorum()) return send();
        lanes.offer(deadline, send);
    }

    Reactor reactor;
    Lanes lanes{reactor};
    Reporter reporter;
    Millis command_timeout;
    Millis outage_timeout;
    TokenMint tokens;
    std::unordered_map<std::string_view, TokenOwner*> claims;  ///< By token.
    std::unordered_map<std::string_view, TokenOwner*> leases;  ///< By token.
    BusyNames busy_names;
    Duration round_trip{};  ///< A running average.
    std::unique_ptr<Network> network;
    std::unique_ptr<Route> route;
};

}  // namespace redlock::detail
