// Every check can fail: real workers break the lock on purpose, and written-out ledgers try the edges.

#include <gtest/gtest.h>

#include <thread>

#include "chaos/round.hpp"

namespace chaos {
namespace {

/// Plays ever longer rounds without faults until `check` fails with evidence that mentions `text`, since a
/// flaw needs the right interleaving to show.
bool catches(Flaw flaw, Check check, const std::string& text = "") {
    const bool needs_long_holds = flaw == Flaw::outstays_lease || flaw == Flaw::extra_permit;
    Plan plan{.pace = {needs_long_holds ? 60ms : 3ms}, .flaw = flaw, .patience = 0ms};
    return support::eventually([&] {
        const std::unique_ptr<Stage> stage = one_server(support::Transport::plain, support::Data::lost);
        Counts counts;
        ++plan.seed;
        plan.patience += 2 * ttl;
        Round round{*stage, plan, counts};
        std::this_thread::sleep_for(plan.patience / 4);
        const Findings findings = round.conclude();
        return findings.contains(check) && findings.at(check).contains(text);
    });
}

TEST(BrokenLock, HolderOutstaysItsLease) { EXPECT_TRUE(catches(Flaw::outstays_lease, Check::two_holders)); }

TEST(BrokenLock, ReadersIgnoreWriters) {
    EXPECT_TRUE(catches(Flaw::readers_lock_elsewhere, Check::reader_with_writer));
}

TEST(BrokenLock, OnePermitTooMany) { EXPECT_TRUE(catches(Flaw::extra_permit, Check::too_many_permits)); }

TEST(BrokenLock, NobodyUnlocks) { EXPECT_TRUE(catches(Flaw::never_unlocks, Check::stalled)); }

TEST(BrokenLock, NobodyIsNotified) {
    EXPECT_TRUE(catches(Flaw::never_notifies, Check::stalled, "ConditionVariable"));
}

TEST(BrokenLock, WorkerCrashes) { EXPECT_TRUE(catches(Flaw::crashes, Check::worker_failed, "status 1,")); }

TEST(BrokenWrites, FenceIsStale) { EXPECT_TRUE(catches(Flaw::stale_fence, Check::fence_fell)); }

TEST(BrokenWrites, Dropped) { EXPECT_TRUE(catches(Flaw::drops_writes, Check::write_lost)); }

TEST(BrokenWrites, Resent) { EXPECT_TRUE(catches(Flaw::repeats_writes, Check::write_doubled)); }

TEST(BrokenWrites, Late) { EXPECT_TRUE(catches(Flaw::delays_writes, Check::write_late)); }

TEST(BrokenWrites, RunThoughRefused) { EXPECT_TRUE(catches(Flaw::denies_writes, Check::write_disowned)); }

TEST(BrokenWrites, KeyNeverExpires) {
    EXPECT_TRUE(catches(Flaw::immortal_key, Check::key_stayed, ":litter"));
}

// With replicas=0, the master that was cut off goes on granting beside its successor.
TEST(BrokenFailover, ReplicasAreIgnored) {
    Plan plan{.pace = {.longest_hold = 50ms, .longest_rest = 200ms},
              .flaw = Flaw::ignores_replicas,
              .chooses = [](const Fault& fault) { return fault.name.starts_with("master cut off"); }};
    EXPECT_TRUE(support::eventually([&] {
        const std::unique_ptr<Stage> stage = one_address(Timeouts::least);
        Counts counts;
        ++plan.seed;
        Round round{*stage, plan, counts};
        round.suffer(0s);
        return round.conclude().contains(Check::two_holders);
    }));
}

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
    const Losses losses{.wipes = {{Time{2100ms}, Time{2200ms}}}};
    audit_journal(holds, 0, {1}, losses, findings);
    EXPECT_TRUE(findings.empty());
    audit_journal(holds, 0, {}, losses, findings);
    EXPECT_TRUE(findings.contains(Check::write_lost));
}

TEST_F(Audit, ExcusesOnlyTheWritesThatMetARollbackOfTheirName) {
    holds[0].write = Write::done;
    holds[0].write_began = Time{1200ms};
    holds[0].write_ended = Time{1300ms};
    const auto excuses = [&](const Rollback& rollback) {
        findings.clear();
        const std::size_t excused = audit_journal(holds, 0, {}, {.rollbacks = {rollback}}, findings);
        EXPECT_EQ(excused + findings.count(Check::write_lost), 1U);
        return excused == 1;
    };
    EXPECT_TRUE(excuses({0, Time{1299ms}, Time{5s}}));
    EXPECT_TRUE(excuses({0, Time{1s}, Time{1201ms}}));
    EXPECT_FALSE(excuses({0, Time{1300ms}, Time{5s}}));
    EXPECT_FALSE(excuses({0, Time{1s}, Time{1200ms}}));
    EXPECT_FALSE(excuses({1, Time{1s}, Time{5s}}));
}

}  // namespace
}  // namespace chaos
