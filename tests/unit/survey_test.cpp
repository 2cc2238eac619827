// How long a survey of witnesses waits for one that is silent, on a clock that the test moves.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include <redlock/detail/route/survey.hpp>

namespace {

using namespace std::chrono_literals;
using namespace redlock::detail;

/// Servers that answer each PING at once, unless they are silenced.
class Witnesses final : public Environment {
public:
    struct Witness {
        bool silent = false;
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

private:
    class Connection final : public Stream {
    public:
        Connection(Schedule& timers, Witness& witness, StreamListener& listener)
            : witness_{witness}, answer_{timers, [&listener] { listener.on_bytes("+PONG\r\n"); }} {}

        void write(std::string& bytes) override {
            if (std::exchange(bytes, {}).empty()) return;
            ++witness_.pings;
            if (!witness_.silent) answer_.soon();
        }

        [[nodiscard]] std::string peer_name() const override { return {}; }

    private:
        Witness& witness_;
        Timer answer_;
    };

    [[nodiscard]] std::unique_ptr<Stream> connect(const Address& address, const redlock::Tls&,
                                                  StreamListener& listener) override {
        return std::make_unique<Connection>(schedule, by_host[address.host], listener);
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

    /// Asks both witnesses, of whom `needed` are enough.
    Ending ask(std::size_t needed) {
        const Instant began = witnesses.now();
        std::optional<std::size_t> responses;
        survey.start({.servers = {&first, &second},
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
    Survey survey{witnesses};
};

TEST_F(Surveys, AWitnessThatGoesSilentDelaysThemBy400MsOnce) {
    witnesses.by_host["second"].silent = true;
    EXPECT_EQ(ask(1), (Ending{400ms, 1}));

    const int pings = witnesses.by_host["second"].pings;
    EXPECT_EQ(ask(1), (Ending{0ms, 1}));
    EXPECT_EQ(witnesses.by_host["second"].pings, pings) << "questions do not pile up on it";
}

TEST_F(Surveys, OneThatNeedsTheSilentWitnessWaitsForAllItsPatience) {
    witnesses.by_host["second"].silent = true;
    EXPECT_EQ(ask(2), (Ending{Survey::brief, 1}));
}

}  // namespace
