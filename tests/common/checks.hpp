// What all the tests of the library's behaviour share: time bounds, checks on errors and keys, and a log of
// events.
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
#include <system_error>
#include <vector>

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/server.hpp"

namespace common {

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

[[nodiscard]] inline bool happens_soon(const std::function<bool()>& condition) {
    return eventually(condition, soon);
}

/// Whether `condition` is true throughout `period`.
[[nodiscard]] inline bool stays(const std::function<bool()>& condition, std::chrono::milliseconds period) {
    return !eventually([&] { return !condition(); }, period);
}

[[nodiscard]] inline bool mentions(std::string_view text, std::string_view part) {
    return text.contains(part);
}

[[nodiscard]] inline std::optional<Error> error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error;
    }
    return std::nullopt;
}

/// The code of the std::system_error that `action` throws, if it does.
[[nodiscard]] inline std::error_code code_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const std::system_error& error) {
        return error.code();
    }
    return {};
}

/// Whether `action` throws an Error with this code, whose text has all the words.
[[nodiscard]] inline testing::AssertionResult fails(Errc code, std::initializer_list<std::string_view> words,
                                                    const std::function<void()>& action) {
    const std::optional<Error> error = error_of(action);
    if (!error) return testing::AssertionFailure() << "nothing was thrown";
    const auto is_there = [&](std::string_view word) { return mentions(error->what(), word); };
    const bool matches = error->code() == code && std::ranges::all_of(words, is_there);
    return testing::AssertionResult{matches} << "it threw: " << error->what();
}

[[nodiscard]] inline bool has_key(const Server& server, const std::string& key = stock) {
    return server.require({"EXISTS", key}).integer == 1;
}

[[nodiscard]] inline std::string value_at(const Server& server, const std::string& key = stock) {
    return server.require({"GET", key}).text;
}

[[nodiscard]] inline bool empties_soon(const Server& server) {
    return happens_soon([&] { return server.require({"DBSIZE"}).integer == 0; });
}

[[nodiscard]] inline bool stops_soon(const std::stop_token& token) {
    return happens_soon([&] { return token.stop_requested(); });
}

inline void await_waiters(const Client& client, std::size_t count, const std::string& name = stock) {
    await("the queue to have its length", [&] { return client.inspect(name).waiters == count; });
}

inline void await_strike(const Proxy& proxy) {
    await("the fault to strike", [&] { return !proxy.armed(); });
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

}  // namespace common
