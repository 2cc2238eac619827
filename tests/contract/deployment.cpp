#include "contract/deployment.hpp"

#include <redlock/detail/script/names.hpp>

#include <algorithm>
#include <map>
#include <redlock/tls.hpp>
#include <set>
#include <stdexcept>

#include "contract/site.hpp"
#include "support/certificates.hpp"
#include "support/monitor.hpp"

namespace contract {

std::shared_ptr<Site> Deployment::connect(redlock::ClientOptions options) const {
    options.tls = tls;
    options.connect_timeout = options.command_timeout = 10s;  // A busy machine is not an outage.
    if (via == Via::quorum) return std::make_shared<Site>(Site{redlock::Quorum{urls, options}});
    if (via == Via::borrowed_context) return std::make_shared<Site>(Site{masters.front()});
    const redlock::Client client{urls.front(), options};
    if (masters.size() > 1) {
        // One name in each third of the slots, so that no timed wait has a handshake to fit in.
        for (const char* name : {"lock:{a}", "lock:{b}", "lock:{c}"}) static_cast<void>(client.inspect(name));
    }
    return std::make_shared<Site>(Site{client});
}

std::vector<support::Value> Deployment::ask(const Words& command) const {
    std::vector<support::Value> replies;
    for (const support::Server* master : masters) {
        support::Value reply = master->command(command);
        if (reply.error && reply.text.starts_with("MOVED")) continue;
        if (reply.error) throw std::runtime_error{command.front() + ": " + reply.text};
        replies.push_back(std::move(reply));
    }
    return replies;
}

Millis Deployment::time_left(const std::string& key) const {
    std::vector<long long> times;
    for (const support::Value& reply : ask({"PTTL", key})) times.push_back(reply.integer);
    std::ranges::sort(times);
    if (std::count(times.begin(), times.end(), -1) > 0) throw std::runtime_error{key + " never expires"};
    return Millis{times.at(times.size() / 2)};
}

Words Deployment::keys() const {
    Words all;
    for (const support::Value& reply : ask({"KEYS", "*"})) {
        for (const support::Value& key : reply.elements) all.push_back(key.text);
    }
    return all;
}

bool Deployment::has_waiters(const std::string& name, int count) const {
    const Words length{"ZCARD", redlock::detail::side_key(name, "queue")};
    return support::eventually([&] { return ask(length).front().integer == count; }, 10s);
}

bool Deployment::is_polled(const std::string& name, Millis period) const {
    std::set<std::string> holders;
    const support::Server* watched = nullptr;
    for (const support::Server* master : masters) {
        const support::Value token = master->command({"GET", name});
        if (token.error && token.text.starts_with("MOVED")) continue;
        watched = master;
        holders.insert(token.text);
        const support::Value sharers = master->command({"ZRANGE", name, "0", "-1"});
        for (const support::Value& sharer : sharers.elements) holders.insert(sharer.text);
    }
    const auto is_a_poll = [&](const Words& command) {
        return std::count(command.begin(), command.end(), name) > 0 &&
               std::ranges::any_of(command, [&](const std::string& word) {
                   return word.starts_with("rlp:") && !holders.contains(word);
               });
    };
    support::Monitor monitor{*watched, support::Monitor::Hears::all};
    const auto sees_a_poll = [&] {
        const std::vector<Words> commands = monitor.take();
        return std::ranges::any_of(commands, is_a_poll);
    };
    return support::eventually(sees_a_poll, period);
}

const Deployment& Recipe::deployment() const {
    static std::map<std::pair<std::uintptr_t, support::Transport>, Deployment> running;
    Deployment& found = running[{reinterpret_cast<std::uintptr_t>(start), transport}];
    if (found.servers) return found;
    found = start(transport);
    if (transport == support::Transport::tls) {
        found.tls = redlock::tls({.ca_file = support::certificates().ca.cert_file});
    }
    return found;
}

}  // namespace contract
