// Builds the request for each thing that can be done to a lock.
#pragma once

#include <array>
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

[[nodiscard]] inline std::shared_ptr<Request> make(Script* script,
                                                   std::initializer_list<std::string_view> keys,
                                                   std::initializer_list<std::string_view> arguments) {
    return std::make_shared<Request>(script, keys, arguments);
}

[[nodiscard]] inline std::shared_ptr<Request> with_queue(Script& script, std::string_view name,
                                                         std::initializer_list<std::string_view> arguments) {
    auto request = make(&script, {name, side_key(name, "queue"), side_key(name, "places")}, arguments);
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
        make(nullptr, {terms.name}, {token, "NX", "PX", std::to_string(terms.options.ttl.count())});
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
        request = make(&lua::acquire_unfairly, {terms.name, side_key(terms.name, "wanted")},
                       {token, ttl, access, step == Step::just_try ? "try" : "poll"});
    }
    request->first_key_suffices = terms.access != Access::listen;
    request->grants = terms.options.ttl;
    return request;
}

[[nodiscard]] inline SharedRequest renew(const Terms& terms, std::string_view token, Millis ttl) {
    return make(&lua::renew, {terms.name}, {token, std::to_string(ttl.count())});
}

[[nodiscard]] inline SharedRequest release(const Terms& terms, std::string_view token) {
    Script& script = terms.access == Access::alone ? lua::release : lua::release_share;
    return terms.options.fair ? with_queue(script, terms.name, {token})
                              : make(&script, {terms.name}, {token});
}

[[nodiscard]] inline SharedRequest fence(const Terms& terms, std::string_view token, std::uint64_t floor) {
    return make(&lua::fence, {terms.name, side_key(terms.name, "fence")},
                {token, std::to_string(terms.options.ttl.count()), std::to_string(floor)});
}

/// `command` has at least a name and a key.
[[nodiscard]] inline SharedRequest guarded_command(const Terms& terms, std::string_view token,
                                                   std::span<const std::string_view> command) {
    const std::array<std::string_view, 2> keys{terms.name, command[1]};
    Words arguments{token};
    arguments.insert(arguments.end(), command.begin(), command.end());
    return std::make_shared<Request>(&lua::guarded_command, keys, arguments);
}

enum class Audience { one, all };

[[nodiscard]] inline SharedRequest notify(const Terms& terms, Audience audience) {
    auto request = with_queue(lua::notify, terms.name, {"", audience == Audience::all ? "all" : "one"});
    request->first_key_suffices = false;  // It works on the queue alone.
    return request;
}

[[nodiscard]] inline SharedRequest inspect(std::string_view name) {
    return with_queue(lua::inspect, name, {""});
}

}  // namespace requests
}  // namespace redlock::detail
