// How long a survey of witnesses waits for one that is silent, on a clock that the test moves.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <redlock/detail/route/survey.hpp>

namespace {

using namespace std::chrono_literals;
using namespace redlock::detail;

/// Servers that answer each PING at once, unless they are told otherwise.
class Witnesses final : public Environment {
public:
    struct Witness {
        bool silent = false;
        bool refuses = false;
        Duration delay{};
        int pings = 0;
    };

    std::map<std::string, Witness> by_host;

    [[nodiscard]] Instant now() const noexcept override { return now_; }

    /// Moves the clock to the next timer, and runs all that is due then.
    void step() {
        if (!schedule.has_writes()) now_ = std::max(now_, schedule.next());
        if (now_ == never) throw std::logic_error{"nothing is left to happen"};
        schedule.run(now_);
        schedule.run_writers(now_);
    }

    /// Lets `span` go by.
    void pass(Duration span) {
        const Instant end = now_ + span;
        while (schedule.has_writes() || schedule.next() <= end) step();
        now_ = end;
    }

private:
    class Connection final : public Stream {
    public:
        Connection(Environment& environment, Witness& witness, StreamListener& listener)
            : environment_{environment},
              witness_{witness},
              answer_{environment.schedule, [&listener] { listener.on_bytes("+PONG\r\n"); }},
              refusal_{environment.schedule, [&listener] { listener.on_broken(outage("refused")); }} {}

        void write(std::string& bytes) override {
            if (std::exchange(bytes, {}).empty()) return;
            ++witness_.pings;
            if (witness_.refuses) return refusal_.set(environment_.now() + 1ms);
            if (!witness_.silent) answer_.set(environment_.now() + witness_.delay);
        }

        [[nodiscard]] std::string peer_name() const override { return {}; }

    private:
        Environment& environment_;
        Witness& witness_;
        Timer answer_;
        Timer refusal_;
    };

    [[nodiscard]] std::unique_ptr<Stream> connect(const Address& address, const redlock::Tls&,
                                                  StreamListener& listener) override {
        return std::make_unique<Connection>(*this, by_host[address.host], listener);
    }

    [[nodiscard]] std::uint64_t random() override { return 0; }
    [[nodiscard]] std::string process_name() const override { return {}; }

    [[nodiscard]] std::unique_ptr<Polymorphic> offload(std::function<void()>, Timer&) override {
        throw std::logic_error{"a survey offloads nothing"};
    }

    Instant now_{1h};
};

struct Surveys : testing::Test {
    struct Ending {
        Duration taken;
        std::size_t responses;

        bool operator==(const Ending&) const = default;
    };

    Surveys() { EXPECT_EQ(ask(2), (Ending{0ms, 2})); }

    /// Asks all the witnesses, of whom `needed` are enough.
    Ending ask(std::size_t needed) {
        const Instant began = witnesses.now();
        std::optional<std::size_t> responses;
        survey.start({.servers = servers,
                      .questions = {{"PING"}},
                      .patience = Survey::brief,
                      .enough = [needed](const Responses& some) { return some.size() >= needed; },
                      .conclude = [&](const Responses& all) { responses = all.size(); }});
        while (!responses) witnesses.step();
        return {witnesses.now() - began, *responses};
    }

    Link link_to(const std::string& host) {
        return {witnesses, {host, 1}, options, {.verify = [](std::string_view, ReplyView) {}}};
    }

    Witnesses witnesses;
    const redlock::ClientOptions options{};
    Link first = link_to("first");
    Link second = link_to("second");
    std::vector<Link*> servers{&first, &second};
    Survey survey{witnesses};
};

TEST_F(Surveys, AWitnessThatGoesSilentDelaysThemBy400MsOnce) {
    witnesses.by_host["second"].silent = true;
    EXPECT_EQ(ask(1), (Ending{400ms, 1}));

    const int pings = witnesses.by_host["second"].pings;
    EXPECT_EQ(ask(1), (Ending{0ms, 1}));
    EXPECT_EQ(witnesses.by_host["second"].pings, pings) << "questions do not pile up on it";
}

TEST_F(Surveys, ANewAttemptAtASilentWitnessGetsTheTimeSinceTheLastUpTo150Ms) {
    witnesses.by_host["second"].silent = true;
    EXPECT_EQ(ask(1), (Ending{400ms, 1}));

    witnesses.pass(options.command_timeout - 400ms + 5ms);
    EXPECT_EQ(ask(1), (Ending{5ms, 1}));

    witnesses.pass(1h);
    EXPECT_EQ(ask(1), (Ending{150ms, 1}));
    EXPECT_EQ(ask(1), (Ending{0ms, 1}));
}

TEST_F(Surveys, ASilentWitnessThatHasComeBackIsHeard) {
    witnesses.by_host["second"].silent = true;
    EXPECT_EQ(ask(1), (Ending{400ms, 1}));

    witnesses.pass(5s);
    witnesses.by_host["second"] = {.delay = 100ms};
    EXPECT_EQ(ask(1), (Ending{200ms, 2})) << "one delay for the greeting, and one for the question";
}

TEST_F(Surveys, AWitnessThatKeepsRefusingSoonDelaysThemNoMore) {
    witnesses.by_host["second"].refuses = true;
    Duration taken{};
    for (int round = 0; round < 1000; ++round) taken += ask(1).taken;
    EXPECT_LE(taken, 400ms);

    witnesses.pass(1min);
    EXPECT_EQ(ask(1).taken, 1ms);
    EXPECT_EQ(ask(1).taken, 0ms);
}

TEST_F(Surveys, EachReplyOfAHandshakeEndsTheSilence) {
    witnesses.by_host["third"].delay = 300ms;
    Link third{witnesses,
               {"third", 1},
               options,
               {.greeting = {{"PING"}}, .verify = [](std::string_view, ReplyView) {}}};
    servers.push_back(&third);
    EXPECT_EQ(ask(1), (Ending{900ms, 3})) << "the login, the greeting and the question take a delay each";
}

TEST_F(Surveys, AWitnessWhoseHandshakesKeepFailingSoonDelaysThemNoMore) {
    const auto reject_greeting = [](std::string_view command, ReplyView) {
        if (command == "INFO") throw outage("it is busy");
    };
    Link third{witnesses, {"third", 1}, options, {.greeting = {{"INFO"}}, .verify = reject_greeting}};
    servers.push_back(&third);
    Duration taken{};
    for (int round = 0; round < 1000; ++round) taken += ask(1).taken;
    EXPECT_LE(taken, 500ms);
}

TEST_F(Surveys, AWitnessThatHasRestartedIsWaitedFor) {
    witnesses.by_host["second"].refuses = true;
    EXPECT_EQ(ask(1).taken, 1ms);

    witnesses.pass(1s);
    witnesses.by_host["second"] = {.delay = 300ms};
    EXPECT_EQ(ask(1), (Ending{600ms, 2}));
}

TEST_F(Surveys, OneThatNeedsTheSilentWitnessWaitsForAllItsPatience) {
    witnesses.by_host["second"].silent = true;
    EXPECT_EQ(ask(2), (Ending{Survey::brief, 1}));
}

}  // namespace
