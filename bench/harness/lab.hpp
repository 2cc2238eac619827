#pragma once

#include <chrono>
#include <list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "relay.hpp"
#include "support/cluster.hpp"
#include "support/server.hpp"
#include "support/servers.hpp"
#include "worker.hpp"

namespace bench {

enum class Deployment { one_server, tls, replicated, cluster, quorum };
enum class Distance { near, far };

/// A deployment as its clients see it.
struct Site {
    std::vector<const support::Server*> servers;  ///< Those that take requests.
    std::list<Relay> relays;                      ///< One for each server when far.
    std::vector<Endpoint> endpoints;
};

/// The servers that the cases share, started when first needed.
class Lab {
public:
    explicit Lab(std::chrono::duration<double> run_length) : run_length_{run_length} {}

    [[nodiscard]] std::chrono::duration<double> run_length() const { return run_length_; }
    [[nodiscard]] const Site& site(Deployment deployment, Distance distance);

private:
    [[nodiscard]] std::vector<const support::Server*> servers(Deployment deployment);

    std::chrono::duration<double> run_length_;
    std::optional<support::Server> plain_;
    std::optional<support::Server> tls_;
    std::optional<support::Servers> master_and_replica_;
    std::optional<support::Cluster> cluster_;
    std::optional<support::Servers> quorum_;
    std::map<std::pair<Deployment, Distance>, Site> sites_;
};

}  // namespace bench
