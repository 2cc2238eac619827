#include "simulation/run/plan.hpp"

#include <algorithm>

namespace simulation {
namespace {

/// About two of the choices in five.
template <class T>
std::vector<T> some_of(Random& random, std::initializer_list<T> choices) {
    std::vector<T> chosen;
    for (const T choice : choices) {
        if (random.percent(40)) chosen.push_back(choice);
    }
    return chosen;
}

}  // namespace

Plan Plan::draw(Random& random) {
    using std::chrono::milliseconds;
    Plan plan;
    plan.topology = random.one_of({Topology::one_server, Topology::one_server, Topology::replicated,
                                   Topology::replicated, Topology::quorum});
    plan.ttl = random.one_of({100ms, 200ms, 200ms, 400ms, 1000ms, 3000ms});
    if (plan.topology == Topology::quorum) {
        plan.ttl = std::min(plan.ttl, 400ms);  // Polling makes long runs dear.
    }
    plan.latency = random.one_of<Duration>({100us, 500us, Duration{plan.ttl} / 200});
    plan.client.command_timeout = random.one_of<milliseconds>({plan.ttl / 2, plan.ttl / 2, 2 * plan.ttl, 2s});
    plan.client.connect_timeout = plan.client.command_timeout;
    plan.client.outage_timeout = random.one_of<milliseconds>({2 * plan.ttl, 60s, 60s});
    plan.clients = random.between(2, 3);
    plan.workers = random.between(2, 4);
    plan.names = random.one_of({1, 1, 1, 2, 3});
    plan.permits = random.between(1, 2);

    plan.primitives = some_of(random, {Primitive::mutex, Primitive::mutex, Primitive::reader,
                                       Primitive::semaphore, Primitive::multi_mutex});
    if (random.percent(10)) plan.primitives.push_back(Primitive::condition);
    plan.uses = some_of(random, {Use::fence, Use::extend, Use::guarded_write});
    plan.longest_hold = random.one_of<Duration>({1ms, plan.ttl / 3, plan.ttl * 3 / 2, plan.ttl * 3 / 2});
    plan.longest_pause = random.one_of<Duration>({0ms, plan.ttl / 10, plan.ttl});
    plan.unfair = random.one_of({0, 0, 0, 0, 50, 100});
    plan.fixed = random.one_of({0, 0, 30});
    plan.timed = random.one_of({0, 30, 70});
    plan.detached = random.one_of({0, 0, 0, 40});
    if (plan.topology == Topology::quorum) {
        std::erase_if(plan.primitives, [](Primitive each) {
            return each == Primitive::semaphore || each == Primitive::condition;
        });
        std::erase(plan.uses, Use::guarded_write);
        plan.unfair = 100;
        plan.detached = 0;
    }
    if (plan.primitives.empty()) plan.primitives.push_back(Primitive::mutex);

    if (random.percent(90)) {
        plan.faults =
            some_of(random, {Fault::server, Fault::server, Fault::stall, Fault::partition, Fault::reset,
                             Fault::silence, Fault::pause, Fault::kill, Fault::allocation});
    }
    plan.fault_count = plan.faults.empty() ? 0 : random.between(1, 8);
    return plan;
}

bool Plan::spares_leases() const {
    const auto is_slight = [](Fault fault) { return fault == Fault::reset || fault == Fault::allocation; };
    return ttl >= 400ms && std::ranges::all_of(faults, is_slight);
}

std::string Plan::describe() const {
    return name_of(topology) + ", ttl " + in_millis(ttl) + ", latency up to " + in_millis(2 * latency) +
           ", command_timeout " + in_millis(client.command_timeout) + ", outage_timeout " +
           in_millis(client.outage_timeout) + ", " + std::to_string(fault_count) + " faults";
}

}  // namespace simulation
