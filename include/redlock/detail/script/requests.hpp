// Builds the request for each thing that can be done to a lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <redlock/detail/base/limits.hpp>
#include <redlock/detail/script/lua_scripts.hpp>
#include <redlock/detail/script/names.hpp>
#include <redlock/detail/script/request.hpp>
#include <redlock/options.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace redlock::detail {

/// In what way a name is held.
enum class Access {
    alone,   ///< By a mutex or a writer.
    reader,  ///< With any number of other readers.
    permit,  ///< With a limited number of others.
    listen,  ///< Never: a condition variable's waiter only has a place in the queue.
};

/// What is wanted of a name, and how.
struct Terms {
    std::string name;
    Options options{};
    Access access = Access::alone;
    std::ptrdiff_t permits = 0;
};

/// Where the server is to announce a hand-over. Both are empty for a waiter that polls.
struct Mailbox {
    std::string publish{};  ///< PUBLISH or SPUBLISH.
    std::string channel{};

    friend bool operator==(const Mailbox&, const Mailbox&) = default;
};

/// What an acquiring script is to do if the lock is busy.
enum class Step { just_try, join, refresh };

namespace requests {

/// A script on the lock's key, followed by the side keys for `roles`.
[[nodiscard]] inline std::shared_ptr<Request> make(Script* script, std::string_view name,
                                                   std::initializer_list<std::string_view> roles,
                                                   std::initializer_list<std::string_view> arguments) {
    auto request = std::make_shared<Request>();
    request->script = script;
    request->keys.reserve(1 + roles.size());
    request->keys.emplace_back(name);
    for (const std::string_view role : roles) request->keys.push_back(side_key(name, role));
    request->arguments.reserve(arguments.size());
    for (const std::string_view argument : arguments) request->arguments.emplace_back(argument);
    return request;
}

[[nodiscard]] inline std::shared_ptr<Request> with_queue(Script& script, std::string_view name,
                                                         std::initializer_list<std::string_view> arguments) {
    auto request = make(&script, name, {"queue", "places"}, arguments);
    request->first_key_suffices = true;
    return request;
}

[[nodiscard]] inline std::string access_word(const Terms& terms) {
    if (terms.access == Access::alone) return "alone";
    if (terms.access == Access::listen) return "listen";
    return std::to_string(terms.access == Access::permit ? terms.permits : max_permits + 1);
}

[[nodiscard]] inline SharedRequest set_if_free(const Terms& terms, std::string_view token) {
    auto request =
        make(nullptr, terms.name, {}, {token, "NX", "PX", std::to_string(terms.options.ttl.count())});
    request->grants = terms.options.ttl;
    return request;
}

[[nodiscard]] inline SharedRequest acquire(const Terms& terms, std::string_view token, Step step,
                                           const Mailbox& mailbox) {
    const std::string ttl = std::to_string(terms.options.ttl.count());
    const std::string access = access_word(terms);
    std::shared_ptr<Request> request;
    if (terms.options.fair) {
        const std::string_view waiting = step == Step::join ? "join" : "refresh";
        request = with_queue(
            lua::acquire, terms.name,
            {token, ttl, access, step == Step::just_try ? "try" : waiting, mailbox.publish, mailbox.channel});
    } else {
        request = make(&lua::acquire_unfairly, terms.name, {"wanted"},
                       {token, ttl, access, step == Step::just_try ? "try" : "poll"});
    }
    request->first_key_suffices = terms.access != Access::listen;
    request->grants = terms.options.ttl;
    return request;
}

[[nodiscard]] inline SharedRequest renew(const Terms& terms, std::string_view token, Millis ttl) {
    return make(&lua::renew, terms.name, {}, {token, std::to_string(ttl.count())});
}

[[nodiscard]] inline SharedRequest release(const Terms& terms, std::string_view token) {
    Script& script = terms.access == Access::alone ? lua::release : lua::release_share;
    return terms.options.fair ? with_queue(script, terms.name, {token})
                              : make(&script, terms.name, {}, {token});
}

[[nodiscard]] inline SharedRequest fence(const Terms& terms, std::string_view token, std::uint64_t floor) {
    return make(&lua::fence, terms.name, {"fence"},
                {token, std::to_string(terms.options.ttl.count()), std::to_string(floor)});
}

/// `command` has at least a name and a key.
[[nodiscard]] inline SharedRequest guarded_command(const Terms& terms, std::string_view token,
                                                   std::span<const std::string_view> command) {
    auto request = make(&lua::guarded_command, terms.name, {}, {token});
    request->keys.emplace_back(command[1]);
    for (const std::string_view word : command) request->arguments.emplace_back(word);
    return request;
}

enum class Audience { one, all };

[[nodiscard]] inline SharedRequest notify(const Terms& terms, Audience audience) {
    return make(&lua::notify, terms.name, {"queue", "places"},
                {"", audience == Audience::all ? "all" : "one"});
}

[[nodiscard]] inline SharedRequest inspect(std::string_view name) {
    return with_queue(lua::inspect, name, {""});
}

}  // namespace requests
}  // namespace redlock::detail
