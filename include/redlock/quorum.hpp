// Quorum: the Redlock algorithm over independent servers, none of which replicates another.
//
//     redlock::Quorum quorum{{"redis://a", "redis://b", "redis://c"}};
//     redlock::Mutex job{quorum, "lock:job"};
//
// Every request goes to all the servers at once and ends when a majority has decided, so a dead or frozen
// minority costs no time. A server that started within the lock's TTL may have forgotten a holder, and counts
// only when all the servers agree.
//
// There is no arrival order (Options::fair is ignored), no command_if_held, and no Semaphore or
// ConditionVariable. The constructor needs a majority to answer, and refuses a server that is listed twice.
// Threads, copies and fork() are as for Client.
#pragma once

#include <memory>
#include <redlock/detail/lease/engine.hpp>
#include <redlock/detail/route/majority.hpp>
#include <redlock/detail/route/url.hpp>
#include <redlock/options.hpp>
#include <string>
#include <utility>
#include <vector>

namespace redlock {

class Quorum : public detail::EngineHandle {
public:
    explicit Quorum(const std::vector<std::string>& urls, const ClientOptions& options = {})
        : EngineHandle{connect(read_urls(urls, options))} {}

private:
    static std::vector<detail::Settings> read_urls(const std::vector<std::string>& urls,
                                                   const ClientOptions& options) {
        if (urls.empty()) detail::refuse_argument("a Quorum needs at least one URL");
        std::vector<detail::Settings> servers;
        for (const std::string& url : urls) {
            detail::Settings server = detail::with_tls(detail::read_url(url, options));
            if (server.addresses.size() != 1 || !server.service.empty()) {
                detail::refuse_argument("each URL of a Quorum must name one server");
            }
            for (const detail::Settings& other : servers) {
                if (other.addresses != server.addresses) continue;
                detail::refuse_argument("the Quorum lists one server twice: " +
                                        server.addresses.front().text());
            }
            servers.push_back(std::move(server));
        }
        return servers;
    }

    static std::shared_ptr<detail::Engine> connect(const std::vector<detail::Settings>& servers) {
        return detail::Engine::make(
            detail::Resources::own, servers.front().options, [&](detail::Engine& engine) {
                engine.route =
                    std::make_unique<detail::MajorityRoute>(engine.reactor, engine.lanes, engine, servers);
            });
    }
};

}  // namespace redlock
