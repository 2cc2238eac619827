// Reads a URL as people type or paste it.
//
// A message never quotes a part that could be a password. Text that asks for TLS is read as TLS or refused.
#pragma once

#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <redlock/detail/base/limits.hpp>
#include <redlock/detail/config/settings.hpp>
#include <redlock/detail/config/url_query.hpp>
#include <redlock/detail/config/url_scheme.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace redlock::detail {
namespace url {

inline constexpr std::uint16_t redis_port = 6379;
inline constexpr std::uint16_t azure_tls_port = 6380;
inline constexpr std::uint16_t sentinel_port = 26379;

/// Where the query starts, or npos. A raw password may hold a `?`, and a value in the query an `@`.
[[nodiscard]] inline std::size_t find_query(std::string_view text) {
    for (std::size_t mark = text.find('?'); mark != npos; mark = text.find('?', mark + 1)) {
        std::string_view start = text.substr(mark + 1, 32);
        if (contains(start, "=") && find_parameter(cut(start, '=')) != nullptr) return mark;
    }
    const std::size_t at = text.rfind('@');
    return text.find('?', at == npos ? 0 : at);
}

inline void read_login(std::string_view text, Credentials& login) {
    if (text.empty()) return;
    if (holds_scheme(text)) refuse_misplaced_scheme();
    if (text.find('=', text.find('?')) != npos) {
        refuse("it is unclear whether its `?` starts a query; in a password, write it as %3F");
    }
    if (!contains(text, ":")) refuse("write the login as :password@ or as user:password@");
    login.user = decode(cut(text, ':'));
    login.password = decode(text);
}

[[nodiscard]] inline Address read_address(std::string_view text, std::uint16_t default_port) {
    std::string_view host;
    if (text.starts_with('[')) {
        if (!contains(text, "]")) refuse("its IPv6 address lacks the closing bracket");
        host = cut(text, ']').substr(1);
        if (!cut(text, ':').empty() || !is_word(host, ":.%")) refuse("its IPv6 address is malformed");
    } else {
        host = cut(text, ':');
        if (contains(text, ":")) refuse("put an IPv6 address in brackets, and an `@` after a password");
        if (!is_word(host, ".-_")) refuse("its host has a character that no host name has");
    }
    if (host.empty()) refuse("it names no host");
    const std::uint16_t port = text.empty() ? default_port : to_port(to_number(text).value_or(0));
    if (port == 0) refuse("its port is not a number from 1 to 65535");
    // The zone of an IPv6 address names an interface, whose case counts.
    const std::size_t zone = std::min(host.find('%'), host.size());
    const std::string_view interface = host.substr(zone).starts_with("%25") ? host.substr(zone + 3) : "";
    return {lower(host.substr(0, zone)) +
                (interface.empty() ? std::string{host.substr(zone)} : concat({"%", interface})),
            port};
}

inline void read_socket(std::string_view text, Settings& settings) {
    if (!text.starts_with('/')) {
        const std::size_t at = text.rfind("@/");
        if (at == npos) refuse("a socket needs an absolute path, as in unix:///run/redis.sock");
        read_login(text.substr(0, at), settings.login);
        text.remove_prefix(at + 1);
    }
    if (contains(text, "://")) refuse_misplaced_scheme();
    const std::string path = decode(text);
    if (path.size() >= sizeof(sockaddr_un::sun_path) || contains(path, {"\0", 1})) {
        refuse("its socket path is over 107 bytes long, or holds a NUL");
    }
    settings.addresses.push_back({path, 0});
}

inline void read_hosts(std::string_view text, Scheme scheme, Settings& settings) {
    if (const std::size_t at = text.rfind('@'); at != npos) {
        if (scheme == Scheme::none) check_login_without_scheme(text.substr(0, at));
        read_login(text.substr(0, at), settings.login);
        text.remove_prefix(at + 1);
    }
    if (contains(text, "://")) refuse_misplaced_scheme();
    std::string_view hosts = cut(text, '/');
    do {
        settings.addresses.push_back(
            read_address(trim(cut(hosts, ',')), scheme == Scheme::sentinel ? sentinel_port : redis_port));
    } while (!hosts.empty());
    if (scheme == Scheme::sentinel) {
        settings.service = decode(cut(text, '/'));
        if (settings.service.empty()) refuse("name the service, as in redis+sentinel://host:26379/mymaster");
    }
    while (text.ends_with('/')) text.remove_suffix(1);
    if (!text.empty()) settings.database = read_count(text, "its database");
}

/// Reads a URL that has no query.
[[nodiscard]] inline Settings read_location(std::string_view text) {
    Settings settings;
    const Scheme scheme = read_scheme(text, settings);
    if (scheme == Scheme::unix_socket) {
        read_socket(text, settings);
    } else {
        read_hosts(text, scheme, settings);
    }
    return settings;
}

/// Reads one or more URLs with commas between them, as Cluster nodes are often listed.
[[nodiscard]] inline Settings read_locations(std::string_view text) {
    Settings first = read_location(cut_url(text));
    while (!text.empty()) {
        const Settings next = read_location(cut_url(text));
        const auto shared = [](const Settings& each) {
            return std::tie(each.needs_tls, each.login.user, each.login.password, each.service,
                            each.database);
        };
        if (shared(next) != shared(first)) {
            refuse(
                "it lists URLs that differ in scheme, login or database. Write a Cluster as "
                "redis://:password@a,b, and give independent servers to redlock::Quorum one by one");
        }
        first.addresses.insert(first.addresses.end(), next.addresses.begin(), next.addresses.end());
    }
    return first;
}

/// Whether `text`, after any scheme, is like `host:6380,password=secret,ssl=True`, the form that Azure shows.
[[nodiscard]] inline bool is_connection_string(std::string_view text) {
    std::string_view head = text.substr(0, text.find('='));
    if (head.size() == text.size() || !is_word(head, ".-_:[], ")) return false;
    if (!contains(text, "@")) return contains(text, ",");
    // It is this or a login, whose password may hold a comma and an equals sign.
    std::string_view port = cut(head, ',');
    const bool has_host = !cut(port, ':').empty() && (port.empty() || to_number(port));
    return has_host && contains(lower(text), "password=");
}

inline void read_connection_string(std::string_view text, Settings& settings) {
    ParameterReader reader{settings, "its connection string", "a value there cannot hold a comma"};
    std::vector<std::string_view> hosts;
    while (!text.empty()) {
        const std::string_view item = trim(cut(text, ','));
        if (item.empty()) continue;
        if (contains(item, "=") || reader.may_be_in_password()) {
            reader.read(item, Escapes::none);
        } else {
            hosts.push_back(item);
        }
    }
    if (hosts.empty()) {
        refuse("it names no host; write the host first, as in host:6380,password=...,ssl=True");
    }
    for (const std::string_view host : hosts) {
        settings.addresses.push_back(read_address(host, settings.needs_tls ? azure_tls_port : redis_port));
    }
}

[[nodiscard]] inline Settings read_any_form(std::string_view text, const ClientOptions& options) {
    Settings settings{.options = options};
    std::string_view rest = text;
    const Scheme scheme = read_scheme(rest, settings);
    if ((scheme == Scheme::none || scheme == Scheme::tcp) && is_connection_string(rest)) {
        if (holds_scheme(rest)) refuse_misplaced_scheme();
        read_connection_string(rest, settings);
        return settings;
    }
    const std::size_t query = find_query(text);
    settings = read_locations(text.substr(0, query));
    settings.options = options;
    if (query == npos) return settings;
    if (holds_scheme(text.substr(query))) {
        refuse("its query holds another URL; write one query, after the last host");
    }
    read_query(text.substr(query + 1), settings);
    return settings;
}

}  // namespace url

/// `options`, overridden by the query of the URL `text`, and what else that says. Throws
/// std::invalid_argument.
[[nodiscard]] inline Settings read_url(std::string_view text, const ClientOptions& options = {}) {
    if (text.size() > max_url_bytes) url::refuse("it is longer than 64 KiB");
    text = url::unwrap(text);
    if (text.empty()) url::refuse("it is empty");
    Settings settings = url::read_any_form(text, options);
    check_options(settings.options);
    return settings;
}

}  // namespace redlock::detail
