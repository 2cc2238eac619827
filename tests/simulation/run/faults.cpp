#include "simulation/run/faults.hpp"

#include <algorithm>

namespace simulation {

Faults::Faults(World& world, const Plan& plan, Action replace_client)
    : world_{world}, plan_{plan}, replace_client_{std::move(replace_client)}, left_{plan.fault_count} {
    if (!std::ranges::contains(plan.faults, Fault::partition)) return;
    world.deployment->on_message = [this](const Connection& to) { delay_hand_over(to.process(End::client)); };
}

void Faults::provoke(Client& client) {
    Scheduler& scheduler = world_.scheduler;
    Random& random = scheduler.random;
    if (left_ == 0 || !random.percent(40)) return;
    const auto within =
        random.one_of<Duration>({2 * plan_.latency, 10 * plan_.latency, plan_.ttl / 2, plan_.ttl});
    scheduler.at(scheduler.now() + random.duration(0ns, within), [this, &client, &random] {
        strike(random.percent(70) ? client : *random.element(world_.clients));
    });
}

// TCP's keep-alive ends a connection that stays silent.
Time Faults::heal() {
    left_ = 0;
    for (Connection* const connection : std::exchange(silenced_, {})) connection->abort();
    for (const auto& client : world_.clients) client->run_short({});
    return healed_;
}

void Faults::strike(Client& client) {
    if (left_ == 0 || !client.alive()) return;
    --left_;
    Scheduler& scheduler = world_.scheduler;
    Random& random = scheduler.random;
    const Duration span =
        random.duration(0ns, random.one_of<Duration>({plan_.ttl / 8, plan_.ttl * 2 / 3, 2 * plan_.ttl}));
    const auto recovery = random.one_of<Duration>({0ns, span / 4, span / 4});
    healed_ = std::max(healed_, scheduler.now() + span + recovery + Deployment::longest_sync);
    Host& host = random.element(world_.deployment->hosts());
    switch (const Fault fault = random.element(plan_.faults)) {
        case Fault::server:
            return world_.deployment->strike(span);
        case Fault::stall:
            return random.percent(50) ? world_.network.stall(client, host, span, recovery)
                                      : world_.network.stall(host, client, span, recovery);
        case Fault::partition:
            return world_.isolate(client, span, recovery);
        case Fault::reset:
        case Fault::silence:
            return strike_connection(client, fault);
        case Fault::pause:
            return client.pause_for(span);
        case Fault::kill:
            if (&client == world_.clients.front().get()) return;
            client.kill(random.one_of({Crash::of_process, Crash::of_machine}));
            return scheduler.at(scheduler.now() + span, replace_client_);
        case Fault::allocation:
            return client.run_short(
                {random.between(0, random.one_of({5, 30, 100})), random.one_of({1, 1, 1, 2, 10})});
    }
}

// Chance alone hardly ever cuts a waiter off just as it is handed the lock, and until that grant has expired.
void Faults::delay_hand_over(Process& client) {
    Random& random = world_.scheduler.random;
    if (left_ == 0 || !random.percent(40)) return;
    --left_;
    const Duration span = random.duration(plan_.ttl / 2, plan_.ttl * 3 / 2);
    healed_ = std::max(healed_, world_.scheduler.now() + span + span / 4);
    world_.isolate(client, span, span / 4);
}

void Faults::strike_connection(const Client& client, Fault fault) {
    Random& random = world_.scheduler.random;
    std::vector<Connection*> open;
    for (Connection& each : world_.network.connections()) {
        if (&each.process(End::client) == &client && each.is_open_at(End::client)) open.push_back(&each);
    }
    if (open.empty()) return;
    Connection& connection = *random.element(open);
    const bool loses_requests = random.percent(50);
    client.log([&] {
        return "FAULT: #" + std::to_string(connection.id()) +
               (fault == Fault::reset ? " is reset" : " goes silent") +
               (loses_requests ? ", in both directions" : ", but requests arrive");
    });
    if (fault == Fault::reset) return connection.reset(loses_requests);
    connection.silence(End::client);
    if (loses_requests) connection.silence(End::server);
    silenced_.push_back(&connection);
}

}  // namespace simulation
