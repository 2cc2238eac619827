// Every check can fail: real workers break the lock on purpose, and written-out ledgers try the edges.

#include <gtest/gtest.h>

#include "chaos/round.hpp"

namespace chaos {
namespace {

/// Plays short rounds without faults until `check` fails, since a flaw needs the right interleaving to show.
bool catches(Check check, Flaw flaw, std::chrono::microseconds longest_hold = 2ms) {
    Plan plan{.longest_hold = longest_hold, .flaw = flaw, .patience = 3 * ttl};
    return support::eventually([&] {
        const std::unique_ptr<Stage> stage = one_server(support::Transport::plain, support::Data::lost);
        Counts counts;
        ++plan.seed;
        return Round{*stage, plan, counts}.conclude().contains(check);
    });
}

TEST(BrokenLock, HolderOutstaysItsLease) {
    EXPECT_TRUE(catches(Check::two_holders, Flaw::outstays_lease, 60ms));
}
TEST(BrokenLock, ReadersIgnoreWriters) {
    EXPECT_TRUE(catches(Check::reader_with_writer, Flaw::readers_lock_elsewhere));
}
TEST(BrokenLock, OnePermitTooMany) { EXPECT_TRUE(catches(Check::too_many_permits, Flaw::extra_permit)); }
TEST(BrokenLock, FenceIsStale) { EXPECT_TRUE(catches(Check::fence_fell, Flaw::stale_fence)); }
TEST(BrokenLock, WriteIsDropped) { EXPECT_TRUE(catches(Check::write_lost, Flaw::drops_writes)); }
TEST(BrokenLock, WriteIsResent) { EXPECT_TRUE(catches(Check::write_doubled, Flaw::repeats_writes)); }
TEST(BrokenLock, WriteArrivesLate) { EXPECT_TRUE(catches(Check::write_late, Flaw::delays_writes)); }
TEST(BrokenLock, RefusedWriteRuns) { EXPECT_TRUE(catches(Check::write_disowned, Flaw::denies_writes)); }
TEST(BrokenLock, NobodyUnlocks) { EXPECT_TRUE(catches(Check::stalled, Flaw::never_unlocks)); }
TEST(BrokenLock, NobodyIsNotified) { EXPECT_TRUE(catches(Check::stalled, Flaw::never_notifies)); }
TEST(BrokenLock, KeyNeverExpires) { EXPECT_TRUE(catches(Check::key_stayed, Flaw::immortal_key)); }
TEST(BrokenLock, WorkerCrashes) { EXPECT_TRUE(catches(Check::worker_failed, Flaw::crashes)); }

/// Two exclusive holds on the first name, one after the other.
class Audit : public testing::Test {
protected:
    Audit() {
        place(holds[0], 1s, 2s);
        place(holds[1], 3s, 4s);
    }

    static void place(Hold& hold, Clock::duration from, Clock::duration until) {
        hold.name_bits = 1;
        hold.began = Time{from};
        hold.valid_until = Time{until};
    }

    std::array<Hold, 2> holds{};
    Findings findings;
};

TEST_F(Audit, IgnoresAHoldThatWasNeverSeenValid) {
    place(holds[1], 1500ms, 0s);
    audit_overlaps(holds, {}, findings);
    EXPECT_TRUE(findings.empty());
}

TEST_F(Audit, ExcusesAnOverlapForOneTtlAfterAWipe) {
    place(holds[0], 1s, 3s + 1ns);
    audit_overlaps(holds, {{Time{2s}, Time{3s - ttl + 1ms}}}, findings);
    EXPECT_TRUE(findings.empty());
    audit_overlaps(holds, {{Time{2s}, Time{3s - ttl}}}, findings);
    EXPECT_TRUE(findings.contains(Check::two_holders));
}

TEST_F(Audit, RefusesAnEqualFence) {
    for (Hold& hold : holds) {
        hold.fence = 7;
        hold.fenced = hold.valid_until.load();
    }
    audit_fences(holds, findings);
    EXPECT_TRUE(findings.contains(Check::fence_fell));
}

TEST_F(Audit, LetsAnUnknownWriteRunOnceOrNever) {
    for (Hold& hold : holds) hold.write = Write::unknown;
    audit_journal(holds, 0, {1}, {}, findings);
    EXPECT_TRUE(findings.empty());
    audit_journal(holds, 0, {1, 1}, {}, findings);
    EXPECT_TRUE(findings.contains(Check::write_doubled));
}

TEST_F(Audit, ExcusesOnlyTheWritesBeforeAWipe) {
    for (Hold& hold : holds) hold.write = Write::done;
    const std::vector<Wipe> wipes{{Time{2100ms}, Time{2200ms}}};
    audit_journal(holds, 0, {1}, wipes, findings);
    EXPECT_TRUE(findings.empty());
    audit_journal(holds, 0, {}, wipes, findings);
    EXPECT_TRUE(findings.contains(Check::write_lost));
}

}  // namespace
}  // namespace chaos
