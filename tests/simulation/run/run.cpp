#include "simulation/run/run.hpp"

#include <algorithm>
#include <list>
#include <ostream>

namespace simulation {
namespace {

class Run {
public:
    Run(const Plan& plan, std::uint64_t seed, Coverage& coverage, std::ostream* trace)
        : plan_{plan}, world_{seed, plan.topology, plan.latency, trace}, coverage_{coverage} {}

    void play() {
        Random& random = world_.scheduler.random;
        workplace_.healthy = plan_.faults.empty();
        while (std::ssize(world_.clients) < plan_.clients) add_client();
        while (std::ssize(workers_) < plan_.workers) {
            add_worker(*random.element(world_.clients), random.between(1, 3));
        }
        work_until(now() + 6 * plan_.ttl);
        if (!workplace_.healthy) heal();
        finish_work();
        rest();
        if (checker_.saw_excused_overlap()) ++coverage_["overlap within the documented limits"];
    }

private:
    /// The library is never so slow unless it is stuck.
    [[nodiscard]] Duration eternity() const { return 100 * plan_.ttl + 10 * plan_.client.command_timeout; }
    /// The longest that a key can last after the last request for it.
    [[nodiscard]] Duration longest_life() const { return 2 * plan_.ttl + 200ms; }
    [[nodiscard]] Time now() const { return world_.scheduler.now(); }

    Client& add_client() {
        Random& random = world_.scheduler.random;
        Client& client = world_.add_client(plan_.client, draw_clock(random, random.duration(1h, 2h)));
        if (random.percent(50)) client.connect([](const Outcome&) {});
        return client;
    }

    void add_worker(Client& client, int rounds) {
        workers_.emplace_back(workplace_, "worker-" + std::to_string(workers_.size() + 1), client, rounds);
    }

    [[nodiscard]] const Worker* find_worker(Worker::State state) const {
        const auto found =
            std::ranges::find_if(workers_, [state](const Worker& each) { return each.state() == state; });
        return found == workers_.end() ? nullptr : &*found;
    }

    [[nodiscard]] bool all_done() const {
        return std::ranges::all_of(workers_,
                                   [](const Worker& each) { return each.state() == Worker::State::done; });
    }

    bool step(Time limit) {
        const bool stepped = world_.scheduler.step(limit);
        checker_.check();
        if (plan_.faults.empty() && plan_.unfair == 0 && plan_.detached == 0) check_hand_over();
        return stepped;
    }

    /// With a queue and no fault, a lock passes from holder to waiter in a few round trips.
    void check_hand_over() {
        const Worker* const waiter = find_worker(Worker::State::waiting);
        if (stalled_since_ && now() > *stalled_since_ + 100 * plan_.latency) {
            throw Violation{"somebody has waited since " + in_millis(*stalled_since_) +
                            ", while nobody held anything"};
        }
        const bool is_stalled = waiter != nullptr && find_worker(Worker::State::holding) == nullptr;
        stalled_since_ = is_stalled ? std::optional{stalled_since_.value_or(now())} : std::nullopt;
    }

    void work_until(Time limit) {
        while (!all_done() && step(limit)) continue;
    }

    void pass(Duration span) {
        for (const Time until = now() + span; step(until);) continue;
    }

    void finish_work() {
        work_until(now() + eternity());
        for (const Worker& each : workers_) {
            if (each.state() != Worker::State::done) throw Violation{each.name() + " is never served"};
        }
    }

    /// Once all that the faults left behind has run out, every client must work as if there had been none.
    void heal() {
        pass(faults_.heal() - now());
        world_.scheduler.log("", [] { return "every fault has healed"; });
        finish_work();
        pass(longest_life() + 2 * plan_.client.command_timeout + 2s);
        workplace_.healthy = true;
        plan_.longest_hold = plan_.longest_pause = plan_.latency;
        for (const auto& client : world_.clients) add_worker(*client, 1);
    }

    void rest() {
        pass(100 * plan_.latency);
        if (plan_.faults.empty() && plan_.detached == 0) {
            require_no_keys({"data:", ":redlock-fence", ":redlock-wanted"});
        }
        pass(longest_life() + eternity());
        require_no_keys({"data:"});
        for (const auto& client : world_.clients) {
            if (client->alive() && !client->is_idle()) {
                throw Violation{client->name() + " still has work to do"};
            }
        }
    }

    void require_no_keys(std::initializer_list<std::string_view> except) const {
        for (Host& host : world_.deployment->hosts()) {
            for (const std::string& key : host.server()->keys().keys(host.wall_time())) {
                const auto is_in_key = [&key](std::string_view part) { return key.contains(part); };
                if (std::ranges::none_of(except, is_in_key)) {
                    throw Violation{host.name() + " still has the key " + key};
                }
            }
        }
    }

    Plan plan_;
    World world_;
    Coverage& coverage_;
    Checker checker_{world_.scheduler, *world_.deployment};
    Faults faults_{world_, plan_, [this] { add_worker(add_client(), 2); }};
    Workplace workplace_{world_, plan_, checker_, faults_, coverage_};
    std::list<Worker> workers_;
    std::optional<Time> stalled_since_;
};

}  // namespace

std::optional<std::string> run_seed(std::uint64_t seed, Coverage& coverage, std::ostream* trace) {
    Random random{seed};
    const Plan plan = Plan::draw(random);
    if (trace != nullptr) *trace << "Seed " << seed << ": " << plan.describe() << '\n';
    Run run{plan, random.bits(), coverage, trace};
    try {
        run.play();
    } catch (const std::exception& problem) {
        if (trace != nullptr) *trace << "FAILED: " << problem.what() << '\n';
        return "on " + name_of(plan.topology) + ", " + problem.what();
    }
    return std::nullopt;
}

}  // namespace simulation
