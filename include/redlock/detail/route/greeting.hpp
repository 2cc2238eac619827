// The commands that open a connection, and what their replies say about the server.
#pragma once

#include <redlock/detail/config/settings.hpp>
#include <redlock/detail/route/info.hpp>
#include <redlock/detail/route/server_error.hpp>
#include <redlock/detail/script/lua_scripts.hpp>
#include <redlock/detail/wire/handshake.hpp>
#include <redlock/detail/wire/reply.hpp>
#include <string>
#include <string_view>

namespace redlock::detail {

/// HELLO gives the mode and the role even to a user who is denied INFO.
[[nodiscard]] inline Greeting plain_greeting() { return {{"HELLO", "2"}}; }

/// A lock can be taken without a script but not released, so both ways to run one are tried first.
inline constexpr Script::Parts trial_script{"return 1"};

[[nodiscard]] inline Greeting node_greeting(const Settings& settings) {
    Greeting greeting = plain_greeting();
    if (settings.database != 0) greeting.push_back({"SELECT", std::to_string(settings.database)});
    greeting.push_back({"INFO", "server"});
    greeting.push_back({"INFO", "memory"});
    greeting.push_back({"INFO", "replication"});
    // Some proxies choose a server by the word after the number of keys.
    greeting.push_back({"EVAL", script<trial_script>().source(), "0", "x"});
    greeting.push_back({"EVALSHA", std::string{script<trial_script>().digest()}, "0", "x"});
    greeting.push_back({"SCRIPT", "LOAD", script<lua::release>().source()});
    return greeting;
}

/// The error is not quoted, since it can repeat the command's arguments.
[[nodiscard]] inline Failure login_failure(std::string_view error) {
    std::string_view why =
        "the server did not accept the user or the password; check the URL or the credentials callback";
    if (contains(error, "without any password") || contains(error, "no password is set")) {
        why = "the server has no password set; remove it from the URL";
    } else if (contains(error, "wrong number of arguments")) {
        why = "the server has no users; give the password alone, as in redis://:password@host";
    }
    return {Errc::denied, Retry::is_futile, std::string{why}};
}

/// Throws a Failure for an error that rules the connection out. Locking works without PING, HELLO, INFO and
/// SCRIPT, which an ACL or a proxy may withhold.
inline void check_greeting(std::string_view command, ReplyView reply) {
    const std::string_view error = reply.error();
    if (error.empty()) return;
    const Failure failure = failure_of(error);
    if (failure.transient()) {
        // A server that is loading or busy may stay connected, provided that it has been vetted.
        const bool is_dispensable = command == "PING" || command == "SCRIPT" || command.starts_with("EVAL");
        if (is_dispensable && !is_full(error)) return;
        throw Failure{failure};
    }
    if (has_code(error, {"DENIED"})) throw Failure{failure};
    if (command == "AUTH") throw login_failure(error);
    if (has_code(error, {"NOAUTH"})) throw Failure{failure};
    if (command == "SELECT") {
        throw Failure{failure.code(), Retry::is_futile,
                      concat({"cannot select the URL's database: ", failure.what()})};
    }
    // A server that only wants a script to have a key does run scripts.
    if (command.starts_with("EVAL") && !has_code(error, {"NOSCRIPT"}) && !contains(error, "key")) {
        throw Failure{failure.code(), Retry::is_futile,
                      concat({"it does not run Lua scripts with ", command,
                              ", which every lock needs: ", failure.what()})};
    }
}

/// What one connection's greeting has revealed.
struct ServerFacts {
    std::string mode{};         ///< standalone, cluster or sentinel; empty if HELLO and INFO are withheld.
    std::string run_id{};       ///< Empty if INFO is withheld, and on Kvrocks.
    std::string replication{};  ///< The text of INFO replication; empty if that is withheld.
    Instant started{};          ///< At the latest.
    bool has_uptime = false;    ///< Without it, `started` is when the connection opened.
    std::string process_id{};   ///< It tells two runs apart where there is no run_id.
    bool lacks_hello = false;
    bool is_kvrocks = false;

    /// Takes the next reply to node_greeting(), and throws a Failure if locks are not safe on this server.
    void learn(std::string_view command, ReplyView reply, const ClientOptions& options, Instant now) {
        check_greeting(command, reply);
        if (command == "HELLO") learn_hello(reply, now);
        if (command == "INFO") learn_info(reply.text(), options, now);
    }

private:
    void learn_hello(ReplyView reply, Instant now) {
        *this = {.mode = std::string{reply.field("mode").text()},
                 .started = now,
                 .lacks_hello = !reply.error().empty()};
        check_role(reply.field("role").text());
    }

    void learn_info(std::string_view info, const ClientOptions& options, Instant now) {
        if (!info_field(info, "uptime_in_seconds").empty()) {
            run_id = info_field(info, "run_id");
            started = now - least_uptime(info);
            process_id = info_field(info, "process_id");
            has_uptime = true;
            is_kvrocks = !info_field(info, "kvrocks_version").empty();
        }
        if (lacks_hello && mode.empty()) {
            // The version counts only on a server without HELLO: Kvrocks has that, and calls itself 4.0.
            check_version(info_field(info, "redis_version"));
            mode = info_field(info, "redis_mode");
        }
        const std::string_view role = info_field(info, "role");
        if (!role.empty()) replication = info;
        check_role(role);
        if (!options.allow_eviction) check_eviction(info);
    }

    void check_role(std::string_view role) const {
        if (mode == "sentinel") {
            throw Failure{Errc::refused, Retry::is_futile,
                          "it is a sentinel; write the URL as redis+sentinel://host:port/service"};
        }
        // A Cluster's replica redirects to its master. Elsewhere, a failover may yet promote this one.
        if (mode != "cluster" && (role == "replica" || role == "slave")) {
            throw Failure{Errc::unsafe_server, Retry::may_help, "it is a replica; connect to its master"};
        }
    }

    /// Before Redis 5, a script that has read the time may not write.
    static void check_version(std::string_view version) {
        if (to_number(version.substr(0, version.find('.'))).value_or(5) >= 5) return;
        throw Failure{Errc::refused, Retry::is_futile,
                      concat({"its version is ", quote(version), "; use Redis 6.0 or later"})};
    }

    /// A server with no memory limit never evicts, whatever its policy.
    static void check_eviction(std::string_view info) {
        const std::string_view policy = info_field(info, "maxmemory_policy");
        if (policy.empty() || policy == "noeviction" || info_field(info, "maxmemory") == "0") return;
        throw Failure{Errc::unsafe_server, Retry::is_futile,
                      concat({"its maxmemory-policy is ", quote(policy),
                              ", which can evict a held lock; set it to noeviction, or accept the risk with "
                              "allow_eviction"})};
    }
};

}  // namespace redlock::detail
