// What the fault tests have in common: time bounds, checks on errors and keys, and a log of events.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <redlock/redlock.hpp>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "support/child.hpp"
#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/server.hpp"
#include "support/shared.hpp"

namespace faults {

using namespace std::chrono_literals;
using namespace redlock;
using namespace support;

inline constexpr const char* stock = "lock:stock";

/// Far above any prompt reaction, and far below the TTL of `lasting`.
inline constexpr std::chrono::milliseconds soon = 5s;
/// A lease that no test outlives or sees renewed.
inline constexpr Options lasting{.ttl = 120s};
/// The shortest lease that survives a busy machine.
inline constexpr Options brief{.ttl = 1s};

class Stopwatch {
public:
    [[nodiscard]] std::chrono::steady_clock::duration elapsed() const {
        return std::chrono::steady_clock::now() - start_;
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Whether `condition` is true throughout `period`.
[[nodiscard]] inline bool stays(const std::function<bool()>& condition, std::chrono::milliseconds period) {
    return !eventually([&] { return !condition(); }, period);
}

[[nodiscard]] inline bool mentions(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

[[nodiscard]] inline std::optional<Error> error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error;
    }
    return std::nullopt;
}

/// Whether `action` throws an Error with this code, whose text has all the words.
[[nodiscard]] inline testing::AssertionResult fails(Errc code, std::initializer_list<std::string_view> words,
                                                    const std::function<void()>& action) {
    const std::optional<Error> error = error_of(action);
    if (!error) return testing::AssertionFailure() << "nothing was thrown";
    const auto is_there = [&](std::string_view word) { return mentions(error->what(), word); };
    const bool matches = error->code() == code && std::all_of(words.begin(), words.end(), is_there);
    return testing::AssertionResult{matches} << "it threw: " << error->what();
}

// Actions for `fails`.

[[nodiscard]] inline std::function<void()> connecting(const std::string& url,
                                                      const ClientOptions& options = {}) {
    return [=] { const Client client{url, options}; };
}

template <class Lockable>
[[nodiscard]] std::function<void()> trying(Lockable& mutex, std::chrono::milliseconds wait = {}) {
    return [&mutex, wait] { std::ignore = wait == 0ms ? mutex.try_lock() : mutex.try_lock_for(wait); };
}

[[nodiscard]] inline bool has_key(const Server& server, const std::string& key = stock) {
    return server.require({"EXISTS", key}).integer == 1;
}

[[nodiscard]] inline std::string value_at(const Server& server, const std::string& key = stock) {
    return server.require({"GET", key}).text;
}

[[nodiscard]] inline bool empties_soon(const Server& server) {
    return eventually([&] { return server.require({"DBSIZE"}).integer == 0; }, soon);
}

[[nodiscard]] inline bool stops_soon(const std::stop_token& token) {
    return eventually([&] { return token.stop_requested(); }, soon);
}

/// Whether a new mutex gets the lock, and has it until it unlocks.
[[nodiscard]] inline bool can_lock(const Client& client, const std::string& name = stock) {
    Mutex mutex{client, name};
    return mutex.try_lock_for(patience) && mutex.unlock_checked() == Release::released;
}

/// Whether a new client finds the lock busy, once it gets an answer: a failover may still be ending.
[[nodiscard]] inline bool is_taken(const std::string& url, const std::string& name = stock) {
    Mutex mutex{Client{url}, name};
    bool won = false;
    return eventually([&] { return !error_of([&] { won = mutex.try_lock_for(100ms); }); }, soon) && !won;
}

inline void await_waiters(const Client& client, std::size_t count, const std::string& name = stock) {
    await("the queue to have its length", [&] { return client.inspect(name).waiters == count; });
}

inline void await_strike(const Proxy& proxy) {
    await("the fault to strike", [&] { return !proxy.armed(); });
}

/// The rest of the life of a child that is to be killed.
[[noreturn]] inline void linger() {
    while (true) ::pause();
}

/// Keeps what a client tells on_event.
class EventLog {
public:
    [[nodiscard]] ClientOptions options(ClientOptions others = {}) const {
        others.on_event = [state = state_](const Event& event) {
            const std::scoped_lock guard{state->mutex};
            state->events.push_back(event);
        };
        return others;
    }

    [[nodiscard]] std::vector<Event> all(Event::Kind kind) const {
        const std::scoped_lock guard{state_->mutex};
        std::vector<Event> events = state_->events;
        std::erase_if(events, [kind](const Event& event) { return event.kind != kind; });
        return events;
    }

    [[nodiscard]] Event await_first(Event::Kind kind) const {
        await("an event", [&] { return !all(kind).empty(); });
        return all(kind).front();
    }

private:
    struct State {
        std::mutex mutex;
        std::vector<Event> events;
    };

    std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// A server, a client that reaches it directly, and one whose traffic can be broken.
struct Proxied : testing::Test {
    Server server;
    Proxy proxy{server};
    EventLog events;
    Client direct{server.url()};
    Client client{proxy.url(), events.options({.connect_timeout = 1s, .command_timeout = 1s})};
};

}  // namespace faults
