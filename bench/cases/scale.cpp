// Many waiters, and many names.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <redlock/multi_mutex.hpp>
#include <redlock/mutex.hpp>

#include "cases.hpp"
#include "connect.hpp"
#include "contenders.hpp"
#include "harness/comparison.hpp"
#include "harness/probe.hpp"
#include "harness/usage.hpp"
#include "support/monitor.hpp"
#include "support/server.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// The requests a second while one client waits for another's lock. The holder's renewals count too.
double wait_behind_holder(redlock::Client& client, const support::Server& server) {
    constexpr std::chrono::duration<double> wait = 4s;
    redlock::Mutex<> held{client, numbered_name(0)};
    const std::lock_guard guard{held};
    redlock::Client other{server.url()};
    redlock::Mutex<> wanted{other, numbered_name(0)};

    const auto wait_in_vain = [&](auto duration) {
        require(!wanted.try_lock_for(duration), "holders overlapped");
    };
    wait_in_vain(100ms);  // Subscribes and loads the scripts.
    support::Monitor monitor{server};
    wait_in_vain(wait);
    return static_cast<double>(monitor.take().size()) / wait.count();
}

Figures idle_waiter(Lab& /*lab*/) {
    return {{"requests/s", probe(support::Server{}, wait_behind_holder), at_most(5)}};
}

void lock_each_once(redlock::Client& client, int first, int end) {
    std::atomic<int> next = first;
    std::vector<std::jthread> threads(32);
    for (std::jthread& thread : threads) {
        thread = std::jthread{[&] {
            for (int number = next++; number < end; number = next++) {
                redlock::Mutex<> mutex{client, numbered_name(number)};
                const std::lock_guard guard{mutex};
            }
        }};
    }
}

/// The bytes gained after the first tenth of the names, by which time buffers have their size.
double growth_over_million_names(redlock::Client& client, const support::Server& /*server*/) {
    lock_each_once(client, 0, 100'000);
    const double bytes_before = own_bytes();
    lock_each_once(client, 100'000, 1'000'000);
    return own_bytes() - bytes_before;
}

Figures million_names(Lab& /*lab*/) {
    const support::Server server;
    // The bound is about a byte a name: room for the allocator's noise, and none for a record of each.
    return {{"growth, KiB", probe(server, growth_over_million_names) / 1024, at_most(1024)},
            {"keys left", static_cast<double>(server.require({"DBSIZE"}).integer), at_most(0)}};
}

struct Stages {
    double lock = 0;
    double extend = 0;
    double fence = 0;
    double unlock = 0;
};

Stages time_stages(const redlock::Client& client, int first_name) {
    std::vector<std::string> names(10'000);
    std::ranges::generate(names, [&] { return numbered_name(first_name++); });
    redlock::MultiMutex mutex{client, names};
    const auto milliseconds = [](const auto& work) { return 1000 * seconds_for(work); };
    return {milliseconds([&] { mutex.lock(); }),
            milliseconds([&] { require(mutex.extend(30s), "the lock was lost"); }),
            milliseconds([&] { require(mutex.fence() > 0, "there was no fence"); }), milliseconds([&] {
                require(mutex.unlock_checked() == redlock::Release::released, "the lock was lost");
            })};
}

/// Compares extend(), fence() and unlock() on a MultiMutex of 10,000 names with its lock().
Figures many_names_at_once(Lab& lab) {
    const Site& site = lab.site(Deployment::one_server, far);
    const auto runs = in_own_process([&] {
        const redlock::Client client{site.endpoints.front().url};
        std::array<Stages, pairs> all;
        int first_name = 0;
        for (Stages& stages : all) stages = time_stages(client, first_name += 10'000);
        return all;
    });
    flush(site);
    const auto against_lock = [&](const char* name, double Stages::* stage, std::optional<Target> target) {
        return paired_figure(name, column(runs, stage), column(runs, &Stages::lock), target);
    };
    return {against_lock("extend, ms", &Stages::extend, ratio_at_most(3)),
            against_lock("fence, ms", &Stages::fence, ratio_at_most(3)),
            against_lock("unlock, ms", &Stages::unlock, {})};
}

}  // namespace

void add_scale_cases(Suite& suite) {
    add_comparisons(
        suite, Length::full,
        {
            {.name = "scale/waiters_1000_vs_10",
             .workload =
                 {.processes = 10, .threads = 100, .names = Names::one, .hold = 20us, .extra_warm_up = 1s},
             .ours = {ours::mutex_with_client_each},
             .baselines = {{ours::mutex_with_client_each,
                            Workload{.processes = 10, .names = Names::one, .hold = 20us}}},
             .near = {server_cpu(ratio_at_most(2)), rate()}},
        });
    suite.push_back({"scale/idle_waiter", idle_waiter});
    suite.push_back({"scale/multi_10000/far", many_names_at_once});
    suite.push_back({"scale/million_names", million_names});
}

}  // namespace bench
