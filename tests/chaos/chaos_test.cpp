// The chaos run, on each deployment. The environment can set:
//
//     CHAOS_SEED      fixes the faults and each thread's choices, though not how they interleave (1)
//     CHAOS_SECONDS   the least time under faults; every fault strikes at least once anyway (0)
//     CHAOS_HOLDS     the least number of acquisitions (0)
//     CHAOS_PACE_US   the longest ordinary hold; 0 runs flat out (5000)
//
// A long run is a series of rounds, each with new servers and the next seed, so that one can be run again
// alone.

#include <gtest/gtest.h>

#include <iomanip>
#include <iostream>

#include "chaos/round.hpp"

namespace chaos {
namespace {

constexpr std::chrono::seconds longest_round{30};

void run_chaos(const std::function<std::unique_ptr<Stage>()>& make_stage) {
    Plan plan{.seed = std::stoull(support::environment("CHAOS_SEED", "1")),
              .longest_hold = 1us * std::stoi(support::environment("CHAOS_PACE_US", "5000"))};
    std::chrono::seconds left{std::stoi(support::environment("CHAOS_SECONDS", "0"))};
    const std::size_t least_holds = std::stoul(support::environment("CHAOS_HOLDS", "0"));
    Counts counts;
    do {
        std::cout << "CHAOS_SEED=" << plan.seed << std::endl;
        const std::unique_ptr<Stage> stage = make_stage();
        Round round{*stage, plan, counts};
        round.suffer(std::clamp(left, 0s, longest_round));
        for (const auto& [check, evidence] : round.conclude()) ADD_FAILURE() << evidence;
        if (testing::Test::HasFailure()) std::cout << round.history();
        ++plan.seed;
        left -= longest_round;
    } while ((left > 0s || counts["acquisitions"] < least_holds) && !testing::Test::HasFailure());

    for (const auto& [what, count] : counts) {
        if (count > 0) std::cout << std::setw(10) << count << "  " << what << '\n';
    }
    EXPECT_GT(counts["fences"], 0U);
}

TEST(OneServer, KeepsItsPromises) {
    run_chaos([] { return one_server(support::Transport::plain, support::Data::kept); });
}

TEST(Tls, KeepsItsPromises) {
    run_chaos([] { return one_server(support::Transport::tls, support::Data::kept); });
}

TEST(Sentinel, KeepsItsPromises) { run_chaos(sentinel); }

TEST(Cluster, KeepsItsPromises) { run_chaos(cluster); }

TEST(Quorum, KeepsItsPromises) { run_chaos(quorum); }

// Holders may overlap for one TTL after the loss, and earlier writes are gone. Everything else is checked.
TEST(DataLoss, CostsOnlyWhatTheLimitsSay) {
    run_chaos([] { return one_server(support::Transport::plain, support::Data::lost); });
}

}  // namespace
}  // namespace chaos
