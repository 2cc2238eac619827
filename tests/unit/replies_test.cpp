#include <gtest/gtest.h>

#include <string>
#include <vector>

#include <redlock/detail/route/cluster_facts.hpp>
#include <redlock/detail/route/greeting.hpp>
#include <redlock/detail/route/info.hpp>

#include "unit/resp.hpp"

namespace {

using namespace std::chrono_literals;
using redlock::Errc;
using redlock::detail::Address;
using redlock::detail::ReplyView;
using resp::array;
using resp::parse;

TEST(Replies, AnyBytesSurviveTheProtocol) {
    const std::string word{"a\r\n\0%s$-1", 9};
    const redlock::Reply reply = parse(array({word, ""}));
    EXPECT_EQ(ReplyView{reply}[0].text(), word);
    EXPECT_EQ(ReplyView{reply}.size(), 2U);
    EXPECT_EQ(ReplyView{reply}[7][0].number(), 0);
}

TEST(Replies, WhatIsNoReplyIsRefused) {
    EXPECT_THROW(parse("HTTP/1.1 400 Bad Request\r\n"), redlock::detail::Failure);
}

TEST(Replies, OneMayHave64MiBAndNoMore) {
    constexpr std::size_t limit = std::size_t{64} * 1024 * 1024;
    const auto of_size = [](std::size_t size) {
        const std::size_t text = size - std::string_view{"$12345678\r\n\r\n"}.size();
        return '$' + std::to_string(text) + "\r\n" + std::string(text, 'x') + "\r\n";
    };
    redlock::detail::ReplyParser parser;
    parser.feed(":1\r\n" + of_size(limit) + ":2\r\n");
    EXPECT_TRUE(parser.next() && parser.next() && parser.next()) << "its neighbours do not count";

    EXPECT_THROW(parse(of_size(limit + 1)), redlock::detail::Failure);
    EXPECT_THROW(parse(of_size(limit + 2).substr(0, limit + 1)), redlock::detail::Failure)
        << "before its end";
}

TEST(Replies, AnArrayMayHave4194304ElementsAndNoMore) {
    EXPECT_FALSE(parse("*4194304\r\n")) << "it waits for the elements";
    EXPECT_THROW(parse("*4194305\r\n"), redlock::detail::Failure);
    EXPECT_THROW(parse("*2000000000\r\n"), redlock::detail::Failure);
}

TEST(Replies, ErrorsAreToldApartInEveryVersionsWording) {
    struct Case {
        std::string error;
        Errc code;
        bool transient;
    };
    const std::vector<Case> cases{
        {"LOADING Redis is loading the dataset in memory", Errc::unreachable, true},
        {"READONLY You can't write against a read only replica.", Errc::unsafe_server, true},
        {"ERR Error running script (call to f_1): @user_script:1: -READONLY You can't", Errc::unsafe_server,
         true},
        {"NOPERM this user has no permissions to run the 'set' command", Errc::denied, false},
        {"ERR The user executing the script can't run this command", Errc::denied, false},
        {"ERR ACL failure in script: User ann has no permissions", Errc::denied, false},
        {"OOM command not allowed when used memory > 'maxmemory'.", Errc::refused, false},
        {"BUSYKEY Target key name already exists.", Errc::refused, false},
    };
    for (const Case& each : cases) {
        const redlock::detail::Failure failure = redlock::detail::failure_of(each.error);
        EXPECT_EQ(failure.code(), each.code) << each.error;
        EXPECT_EQ(failure.transient(), each.transient) << each.error;
    }
}

TEST(Replies, UptimeIsNeverOverstated) {
    using redlock::detail::least_uptime;
    EXPECT_EQ(least_uptime("#\r\nserver_time_usec:5250000\r\nuptime_in_seconds:3\r\n"), 2250ms);
    EXPECT_EQ(least_uptime("#\r\nserver_time_usec:5250000\r\nuptime_in_seconds:0\r\n"), 0ms);
    EXPECT_EQ(least_uptime(""), 0ms);
}

TEST(Replies, RedirectionsNameAnAddress) {
    using redlock::detail::redirect_target;
    const Address asked{"seed", 1};
    EXPECT_EQ(redirect_target("MOVED 12 db:7000", asked), (Address{"db", 7000}));
    EXPECT_EQ(redirect_target("ASK 12 ::1:7000", asked), (Address{"::1", 7000}));
    EXPECT_EQ(redirect_target("MOVED 12 :7000", asked), (Address{"seed", 7000}));
    EXPECT_FALSE(redirect_target("MOVED 12 ?:7000", asked));
}

}  // namespace
