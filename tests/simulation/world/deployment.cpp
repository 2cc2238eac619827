#include "simulation/world/deployment.hpp"

#include <algorithm>
#include <array>

#include "simulation/world/replicated_server.hpp"

namespace simulation {
namespace {

/// One server, or a quorum.
class IndependentServers final : public Deployment {
public:
    IndependentServers(Scheduler& scheduler, Network& network, std::size_t count)
        : Deployment{scheduler, network} {
        const Duration date = draw_date(scheduler.random);
        while (names_.size() < count) {
            const std::string& name = names_.emplace_back("redis-" + std::to_string(names_.size() + 1));
            add_host(name, draw_clock(scheduler.random, date + scheduler.random.duration(0ms, 30ms)));
        }
    }

    [[nodiscard]] std::vector<std::string> addresses() const override { return names_; }
    [[nodiscard]] std::size_t copies_promised() const override { return names_.size() / 2 + 1; }

    [[nodiscard]] Host& resolve(std::string_view address) override {
        return hosts().at(static_cast<std::size_t>(std::ranges::find(names_, address) - names_.begin()));
    }

    void strike(Duration span) override {
        Random& random = scheduler().random;
        if (random.percent(90)) return strike_host(random.element(hosts()), span);
        for (Host& host : hosts()) restart(host, random.duration(0s, span));
    }

private:
    std::vector<std::string> names_;
};

}  // namespace

std::string name_of(Topology topology) {
    constexpr std::array names{"one server", "one address with a replica", "a quorum"};
    return names.at(static_cast<std::size_t>(topology));
}

DriftingClock draw_clock(Random& random, Duration origin) {
    return {origin, random.one_of({-greatest_drift, greatest_drift, 0LL,
                                   random.between(-greatest_drift, greatest_drift)})};
}

std::unique_ptr<Deployment> Deployment::make(Topology topology, Scheduler& scheduler, Network& network) {
    if (topology == Topology::replicated) return std::make_unique<ReplicatedServer>(scheduler, network);
    return std::make_unique<IndependentServers>(
        scheduler, network, topology == Topology::quorum ? scheduler.random.one_of({3U, 3U, 3U, 5U}) : 1);
}

Duration Deployment::skew() const {
    const auto [slowest, fastest] = std::ranges::minmax_element(
        hosts_, [](const Host& one, const Host& other) { return one.now() < other.now(); });
    return fastest->now() - slowest->now();
}

void Deployment::restart(Host& host, Duration downtime, model::Keyspace keys, Crash kind) {
    if (host.server() == nullptr) return;
    history_.write_off(host);
    history_.supersede(scheduler_.now());
    history_.end_run(host);
    host.crash(kind, downtime);
    after(downtime, [this, &host, keys = std::move(keys)]() mutable {
        host.start(std::move(keys));
        restarted(host);
    });
}

Host& Deployment::add_host(std::string name, DriftingClock clock) {
    Host& host = hosts_.emplace_back(scheduler_, network_, std::move(name), clock);
    host.on_command = [this, &host](const Connection& from, model::Words command, const model::Reply& reply) {
        const Process& client = from.process(End::client);
        host.log([&] {
            return client.name() + "#" + std::to_string(from.id()) + " " + model::describe(command) + " -> " +
                   model::describe(reply);
        });
        history_.record(host, client, command);
        if (on_command) on_command(from);
        if (on_message && command.empty()) on_message(from);
    };
    return host;
}

void Deployment::strike_host(Host& host, Duration span) {
    Random& random = scheduler_.random;
    if (host.server() == nullptr) return;
    const int kind = random.between(0, 5);
    if (kind == 0) {
        host.log([] { return "FAULT: forgets its scripts"; });
        return host.server()->flush_scripts();
    }
    if (kind <= 2) return host.pause_for(span);
    // It comes back empty, or with what it had a while before the crash.
    model::Keyspace saved = kind == 3 ? host.server()->keys() : model::Keyspace{};
    const Duration lead = kind == 3 && random.percent(50) ? span / 2 : 0s;
    const Crash crash = random.one_of({Crash::of_process, Crash::of_machine});
    after(lead, [=, this, &host] { restart(host, span - lead, saved, crash); });
}

}  // namespace simulation
