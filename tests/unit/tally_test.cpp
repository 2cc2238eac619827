#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include <redlock/detail/route/tally.hpp>

namespace {

using redlock::detail::Verdict;
using redlock::detail::Vote;

/// One letter a server: Yes, young yes, No, Failed, or `.` for no answer yet.
Verdict verdict_of(const std::string& votes) {
    redlock::detail::Tally tally{votes.size()};
    for (const char vote : votes) {
        if (vote == 'Y') tally.add(Vote::yes);
        if (vote == 'y') tally.add(Vote::young_yes);
        if (vote == 'N') tally.add(Vote::no);
        if (vote == 'F') tally.add(Vote::failed);
    }
    return tally.verdict();
}

TEST(Tally, AMajorityDecidesWithoutTheRest) {
    EXPECT_EQ(verdict_of("YY..."), Verdict::open);
    EXPECT_EQ(verdict_of("YYY.."), Verdict::yes);
    EXPECT_EQ(verdict_of("NNN.."), Verdict::no);
    EXPECT_EQ(verdict_of("FFF.."), Verdict::failed);
    EXPECT_EQ(verdict_of("YYN.."), Verdict::leaning);
    EXPECT_EQ(verdict_of("YYNFF"), Verdict::split);
    EXPECT_EQ(verdict_of("YYNN"), Verdict::no);
}

TEST(Tally, AYoungServerCountsOnlyInAUnanimousVote) {
    EXPECT_EQ(verdict_of("yyy"), Verdict::yes);
    EXPECT_EQ(verdict_of("Yy."), Verdict::open);
    EXPECT_EQ(verdict_of("YyN"), Verdict::split);
    EXPECT_EQ(verdict_of("YyF"), Verdict::failed);
}

TEST(Tally, EveryCompleteVoteIsDecidedAndNoneWinsWithoutRight) {
    for (std::string votes = "....."; votes != "FFFFF";) {
        const std::string order = ".YyNF";
        for (char& vote : votes) {
            vote = order[(order.find(vote) + 1) % order.size()];
            if (vote != '.') break;
        }
        const auto count = [&](char vote) { return std::count(votes.begin(), votes.end(), vote); };
        const Verdict verdict = verdict_of(votes);
        EXPECT_EQ(verdict == Verdict::yes, count('Y') >= 3 || count('Y') + count('y') == 5) << votes;
        EXPECT_TRUE(count('.') > 0 || (verdict != Verdict::open && verdict != Verdict::leaning)) << votes;
    }
}

}  // namespace
