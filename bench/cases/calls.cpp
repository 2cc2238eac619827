// Times the calls and options around a lock. The baseline of each is the closest way to manage without it.

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <redlock/mutex.hpp>

#include "cases.hpp"
#include "connect.hpp"
#include "harness/lab.hpp"
#include "support/eventually.hpp"

namespace bench {
namespace {

using Call = std::function<void()>;

/// Times a call against its baseline, in pairs.
class Stopwatch {
public:
    struct Pair {
        double ours = 0;
        double baseline = 0;
    };
    using Result = std::array<Pair, pairs>;

    explicit Stopwatch(std::chrono::duration<double> length) : length_{length} {}

    [[nodiscard]] Result compare(const Call& ours, const Call& baseline) const {
        Result result;
        for (Pair& pair : result) pair = {microseconds_for(ours), microseconds_for(baseline)};
        return result;
    }

private:
    [[nodiscard]] double microseconds_for(const Call& call) const {
        call();  // It may have to load a script.
        int calls = 0;
        const double seconds = seconds_for([&] {
            for (const auto end = Clock::now() + length_; calls == 0 || Clock::now() < end; ++calls) call();
        });
        return 1e6 * seconds / calls;
    }

    std::chrono::duration<double> length_;
};

using Times = Stopwatch::Result;

const std::string lock_name = "lock:calls";

void lock_once(const redlock::Client& client) { redlock::Mutex{client, lock_name}.acquire().release(); }

Times ten_commands_together_or_singly(const std::string& url, const Stopwatch& stopwatch) {
    const redlock::Lease lease = redlock::Mutex{redlock::Client{url}, lock_name}.acquire();
    const std::vector<std::vector<std::string>> commands(10, {"INCR", "counter"});
    return stopwatch.compare([&] { lease.commands_if_held(commands); },
                             [&] {
                                 for (const auto& command : commands) lease.command_if_held(command);
                             });
}

Times adopt_or_acquire_again(const std::string& url, const Stopwatch& stopwatch) {
    const redlock::Mutex mutex{redlock::Client{url}, lock_name};
    redlock::Lease lease = mutex.acquire();
    return stopwatch.compare([&] { lease = mutex.adopt(lease.detach()).value(); },
                             [&] {
                                 lease.release();
                                 lease = mutex.acquire();
                             });
}

/// Connects and locks once. The server has no password, so its default user takes any.
Times credentials_or_url(const std::string& url, const Stopwatch& stopwatch) {
    const redlock::ClientOptions options{
        .credentials = [] { return redlock::Credentials{"default", "secret"}; }};
    const std::string with_login = "redis://default:secret@" + url.substr(url.rfind('/') + 1);
    return stopwatch.compare([&] { lock_once(redlock::Client{url, options}); },
                             [&] { lock_once(redlock::Client{with_login}); });
}

Times lazy_or_eager_client(const std::string& url, const Stopwatch& stopwatch) {
    return stopwatch.compare([&] { const redlock::Client client{url, {.lazy_connect = true}}; },
                             [&] { const redlock::Client client{url}; });
}

Times lazy_or_eager_first_lock(const std::string& url, const Stopwatch& stopwatch) {
    return stopwatch.compare([&] { lock_once(redlock::Client{url, {.lazy_connect = true}}); },
                             [&] { lock_once(redlock::Client{url}); });
}

/// Times an attempt that causes the event `kind`, on a client with an event handler and on one without.
Times heard_or_not(const std::string& url, const Stopwatch& stopwatch, redlock::Event::Kind kind,
                   void (*attempt)(const redlock::Client&)) {
    const auto heard = std::make_shared<std::atomic<bool>>(false);
    const auto listen = [=](const redlock::Event& event) {
        if (event.kind == kind) *heard = true;
    };
    const redlock::Client listening{url, {.on_event = listen}};
    const redlock::Client deaf{url};
    const Times times = stopwatch.compare([&] { attempt(listening); }, [&] { attempt(deaf); });
    support::await("the event", [&] { return heard->load(); });
    return times;
}

Times gave_up(const std::string& url, const Stopwatch& stopwatch) {
    const redlock::Lease lease = redlock::Mutex{redlock::Client{url}, lock_name}.acquire();
    return heard_or_not(url, stopwatch, redlock::Event::Kind::gave_up, [](const redlock::Client& client) {
        require(!redlock::Mutex{client, lock_name}.try_acquire(), "holders overlapped");
    });
}

Times failed(const std::string& url, const Stopwatch& stopwatch) {
    redlock::Mutex{redlock::Client{url}, lock_name}.acquire().command_if_held({"RPUSH", "a-list", "data"});
    return heard_or_not(url, stopwatch, redlock::Event::Kind::failed, [](const redlock::Client& client) {
        try {
            static_cast<void>(redlock::Mutex{client, "a-list"}.try_acquire_for(std::chrono::seconds{10}));
        } catch (const redlock::Error& error) {
            if (error.code() == redlock::Errc::refused) return;
        }
        require(false, "a key that holds data was not refused");
    });
}

struct Listing {
    double own_prefix = 0;
    double every_key = 0;
};

Listing list_among_million_keys(redlock::Client& client, const support::Server& server) {
    for (int first = 0; first < 1'000'000; first += 100'000) {
        server.require({"EVAL",
                        "for i = ARGV[1], ARGV[1] + 99999 do redis.call('SET', 'data:' .. i, 'x') end", "0",
                        std::to_string(first)});
    }
    std::vector<redlock::Lease> leases(1000);
    int number = 0;
    for (redlock::Lease& lease : leases) lease = redlock::Mutex{client, numbered_name(number++)}.acquire();

    const auto time = [&](const char* prefix) {
        return seconds_for(
            [&] { require(client.list(prefix).size() == leases.size(), "the list is wrong"); });
    };
    return {time("lock:"), time("")};
}

Figures listing(Lab& /*lab*/) {
    const Listing times = probe(support::Server{}, list_among_million_keys);
    return {{"the locks' prefix, s", times.own_prefix}, {"an empty prefix, s", times.every_key}};
}

}  // namespace

void add_call_cases(Suite& suite) {
    const auto add = [&](const std::string& title, Times (*time)(const std::string&, const Stopwatch&)) {
        const auto at = [=](Distance distance) {
            return [=](Lab& lab) -> Figures {
                const Site& site = lab.site(Deployment::one_server, distance);
                const Stopwatch stopwatch{lab.run_length(Length::glance)};
                const Times times =
                    in_own_process([&] { return time(site.endpoints.front().url, stopwatch); });
                flush(site);
                return {paired_figure("us", column(times, &Stopwatch::Pair::ours),
                                      column(times, &Stopwatch::Pair::baseline), {})};
            };
        };
        suite.push_back({"call/" + title + "/near", at(near)});
        suite.push_back({"call/" + title + "/far", at(far)});
    };
    add("10_commands_vs_singly", ten_commands_together_or_singly);
    add("detach_adopt_vs_relock", adopt_or_acquire_again);
    add("credentials_vs_url", credentials_or_url);
    add("lazy_client_vs_eager", lazy_or_eager_client);
    add("lazy_first_lock_vs_eager", lazy_or_eager_first_lock);
    add("gave_up_event_vs_none", gave_up);
    add("failed_event_vs_none", failed);
    suite.push_back({"call/list_million_keys", listing});
}

}  // namespace bench
