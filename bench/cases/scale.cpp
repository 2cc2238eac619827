// Many locks, many waiters and many names.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <redlock/mutex.hpp>

#include "cases.hpp"
#include "contenders.hpp"
#include "harness/comparison.hpp"
#include "harness/usage.hpp"
#include "support/child.hpp"
#include "support/monitor.hpp"
#include "support/server.hpp"
#include "support/shared.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// Gives `probe` a client in a fresh process, so that threads and memory there are its own.
template <class Result>
Result in_own_process(const support::Server& server,
                      Result (*probe)(redlock::Client&, const support::Server&)) {
    const support::Shared<Result> result;
    support::Child child{[&] {
        redlock::Client client{server.url()};
        *result = probe(client, server);
    }};
    if (child.wait(10min) != 0) {
        throw std::runtime_error{"the process failed"};
    }
    return *result;
}

std::string numbered_name(int number) { return "lock:scale:" + std::to_string(number); }

struct Holding {
    double lost = 0;
    double library_threads = 0;
    double bytes_each = 0;
};

Holding hold_for_three_ttls(redlock::Client& client, const support::Server& /*server*/) {
    constexpr int count = 100'000;
    const double bytes_before = own_bytes();
    std::deque<redlock::Mutex<>> locks;
    for (int number = 0; number < count; ++number) {
        locks.emplace_back(client, numbered_name(number)).lock();
    }

    Holding worst;
    for (const auto end = Clock::now() + 3 * redlock::Options{}.ttl; Clock::now() < end;) {
        std::this_thread::sleep_for(100ms);
        worst.library_threads = std::max(worst.library_threads, own_threads() - 1);
        worst.bytes_each = std::max(worst.bytes_each, (own_bytes() - bytes_before) / count);
    }
    for (; !locks.empty(); locks.pop_back()) {
        const bool held = locks.back().held();
        if (locks.back().unlock_checked() != redlock::Release::released || !held) {
            ++worst.lost;
        }
    }
    return worst;
}

Figures held_locks(Lab& /*lab*/) {
    const Holding holding = in_own_process(support::Server{}, hold_for_three_ttls);
    return {{"lost", holding.lost, at_most(0)},
            {"library threads", holding.library_threads, at_most(4)},
            {"bytes/lock", holding.bytes_each, at_most(1024)}};
}

/// The holder's renewals count too.
double wait_behind_holder(redlock::Client& client, const support::Server& server) {
    constexpr std::chrono::duration<double> wait = 4s;
    redlock::Mutex<> held{client, numbered_name(0)};
    const std::lock_guard guard{held};
    redlock::Client other{server.url()};
    redlock::Mutex<> wanted{other, numbered_name(0)};

    const auto wait_in_vain = [&](auto duration) {
        if (wanted.try_lock_for(duration)) {
            throw std::runtime_error{"holders overlapped"};
        }
    };
    wait_in_vain(100ms);  // Subscribes and loads the scripts.
    support::Monitor monitor{server};
    wait_in_vain(wait);
    return static_cast<double>(monitor.take().size()) / wait.count();
}

Figures idle_waiter(Lab& /*lab*/) {
    return {{"requests/s", in_own_process(support::Server{}, wait_behind_holder), at_most(5)}};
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
    return {{"growth, KiB", in_own_process(server, growth_over_million_names) / 1024, at_most(1024)},
            {"keys left", static_cast<double>(server.require({"DBSIZE"}).integer), at_most(0)}};
}

}  // namespace

void add_scale_cases(Suite& suite) {
    suite.push_back({"scale/held_100000", held_locks});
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
    suite.push_back({"scale/million_names", million_names});
}

}  // namespace bench
