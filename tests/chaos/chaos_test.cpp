// The chaos run, on each deployment. The environment can set:
//
//     CHAOS_SEED      fixes the faults and each thread's choices, though not how they interleave (1)
//     CHAOS_SECONDS   the least time under faults; with it, every fault strikes and no thread rests (0)
//     CHAOS_HOLDS     the least number of acquisitions (0)
//     CHAOS_FAULTS    only the faults whose names contain this text
//     CHAOS_PACE_US   the longest ordinary hold; 0 runs flat out (5000 on one server, 30000 on several)
//     CHAOS_HISTORY   1 prints the faults of every round, and not only of one that fails (0)
//     CHAOS_WORKER    another build of the worker program
//
// A long run is a series of rounds, each with new servers and the next seed, so that one can be run again
// alone. Every fault strikes at least once in a round. Seeds 2, 6, 10 and so on have the servers' default
// timeouts.

#include <gtest/gtest.h>

#include <iomanip>
#include <iostream>

#include "chaos/round.hpp"

namespace chaos {
namespace {

using MakeStage = std::function<std::unique_ptr<Stage>(Timeouts)>;

constexpr std::chrono::seconds round_length{30};

long long number_from(const char* variable, long long otherwise) {
    return std::stoll(support::environment(variable, std::to_string(otherwise).c_str()));
}

/// Returns the time under faults.
Clock::duration play(Stage& stage, const Plan& plan, Clock::duration length, Counts& counts) {
    const Time start = Clock::now();
    Round round{stage, plan, counts};
    round.suffer(std::chrono::floor<std::chrono::milliseconds>(length));
    const Clock::duration suffered = Clock::now() - start;
    for (const auto& [check, evidence] : round.conclude()) ADD_FAILURE() << evidence;
    return suffered;
}

/// Unless the environment says otherwise, only the faults of this `kind` strike.
void run_chaos(const MakeStage& make_stage, Pace pace, Kind kind = Kind::brief) {
    const std::chrono::seconds least_time{number_from("CHAOS_SECONDS", 0)};
    const auto least_holds = static_cast<std::size_t>(number_from("CHAOS_HOLDS", 0));
    pace.longest_hold = 1us * number_from("CHAOS_PACE_US", pace.longest_hold.count());
    if (least_time > 0s) pace.longest_rest = {};
    Plan plan{.seed = std::stoull(support::environment("CHAOS_SEED", "1")),
              .pace = pace,
              .chooses = [&, text = support::environment("CHAOS_FAULTS", "")](const Fault& fault) {
                  if (text.empty()) return fault.kind == kind || least_time > 0s;
                  return fault.name.contains(text);
              }};
    Counts counts;
    Clock::duration time{};
    do {
        const Timeouts timeouts = plan.seed % 4 == 2 ? Timeouts::defaults : Timeouts::least;
        std::cout << "CHAOS_SEED=" << plan.seed << " after " << time / 1s << " s" << std::endl;
        const std::unique_ptr<Stage> stage = make_stage(timeouts);
        const auto length = std::clamp<Clock::duration>(least_time - time, 0s, round_length);
        EXPECT_NO_THROW(time += play(*stage, plan, length, counts));
        if (testing::Test::HasFailure() || number_from("CHAOS_HISTORY", 0) != 0) {
            std::cout << stage->history();
        }
        ++plan.seed;
    } while ((time < least_time || counts["acquisitions"] < least_holds) && !testing::Test::HasFailure());

    counts["seconds under faults"] = static_cast<std::size_t>(time / 1s);
    for (const auto& [what, count] : counts) {
        if (count > 0) std::cout << std::setw(10) << count << "  " << what << '\n';
    }
    EXPECT_GT(counts["fences"], 0U);
}

void run_on_one_server(support::Transport transport, support::Data after_a_crash) {
    run_chaos([=](Timeouts) { return one_server(transport, after_a_crash); }, {});
}

/// Each request passes several servers and proxies, so the same pace would take far more CPU.
void run_on_network(const MakeStage& make_stage, Kind kind = Kind::brief) {
    run_chaos(make_stage, {.longest_hold = 30ms, .longest_rest = 600ms}, kind);
}

TEST(OneServer, KeepsItsPromises) { run_on_one_server(support::Transport::plain, support::Data::kept); }

TEST(Tls, KeepsItsPromises) { run_on_one_server(support::Transport::tls, support::Data::kept); }

// Holders may overlap for one TTL after the loss, and earlier writes are gone. Everything else is checked.
TEST(DataLoss, CostsOnlyWhatTheLimitsSay) {
    run_on_one_server(support::Transport::plain, support::Data::lost);
}

TEST(Sentinel, KeepsItsPromises) { run_on_network(sentinel); }

TEST(Cluster, KeepsItsPromises) { run_on_network(cluster); }

TEST(OneAddress, KeepsItsPromises) { run_on_network(one_address); }

TEST(SentinelFailover, KeepsItsPromises) { run_on_network(sentinel, Kind::failover); }

TEST(ClusterFailover, KeepsItsPromises) { run_on_network(cluster, Kind::failover); }

TEST(OneAddressFailover, KeepsItsPromises) {
    if (support::is_redis_6_0()) GTEST_SKIP() << "Redis 6.0 has no FAILOVER";
    run_on_network(one_address, Kind::failover);
}

TEST(Quorum, KeepsItsPromises) {
    run_on_network([](Timeouts) { return quorum(); });
}

}  // namespace
}  // namespace chaos
