// Finds out what kind of deployment a URL leads to.
#pragma once

#include <memory>
#include <optional>
#include <redlock/detail/route/cluster.hpp>
#include <redlock/detail/route/sentinel.hpp>
#include <redlock/detail/wire/pending.hpp>
#include <string>
#include <utility>

namespace redlock::detail {

/// Calls `start` with a Completion, and throws the Failure that this gets, if any.
template <class Start>
void run_to_success(Reactor& reactor, Start start) {
    Waker waker;
    Pending pending{reactor, waker};
    start(pending.completion());
    if (const std::optional<Failure> failure = pending.await().failure) throw Failure{*failure};
}

[[nodiscard]] inline std::unique_ptr<Route> open_from(Network& network, const Address& address) {
    auto node = std::make_unique<Node>(network, address);
    Node& seed = *node;
    run_to_success(network.reactor, [&](Completion done) { seed.probe(std::move(done)); });
    if (seed.facts().mode != "cluster") {
        if (network.settings.addresses.size() == 1) return node;
        throw Failure{
            Errc::refused, Retry::is_futile,
            "it is not part of a Cluster, yet the URL lists several hosts; for independent servers, "
            "use redlock::Quorum"}
            .at(address.text());
    }
    auto cluster = std::make_unique<ClusterRoute>(network, std::move(node));
    run_to_success(network.reactor, [&](Completion done) { cluster->read_slots(seed, std::move(done)); });
    return cluster;
}

/// Connects, with the reactor locked. Throws a Failure.
[[nodiscard]] inline std::unique_ptr<Route> open_route(Network& network) {
    if (!network.settings.service.empty()) {
        auto sentinel = std::make_unique<SentinelRoute>(network);
        run_to_success(network.reactor, [&](Completion done) { sentinel->probe(std::move(done)); });
        return sentinel;
    }
    std::string trouble;
    for (const Address& address : network.settings.addresses) {
        try {
            return open_from(network, address);
        } catch (const Failure& failure) {
            if (!failure.is_outage()) throw;
            trouble += concat({trouble.empty() ? "" : "; ", failure.what()});
        }
    }
    throw outage(trouble);
}

}  // namespace redlock::detail
