// Lock requests over one connection: it vets the server, mends NOSCRIPT, and waits for replicas.
#pragma once

#include <functional>
#include <optional>
#include <redlock/detail/route/cluster_facts.hpp>
#include <redlock/detail/route/greeting.hpp>
#include <redlock/detail/route/replica_acks.hpp>
#include <redlock/detail/route/route.hpp>
#include <redlock/detail/wire/link.hpp>
#include <string_view>
#include <utility>

namespace redlock::detail {

/// How a Cluster wants a request sent.
struct Detour {
    bool asking = false;
    bool first_key_only = false;
};

/// What is known of a server, whichever connection learnt it.
struct Standing {
    bool clustered = false;
    bool restarted = false;
    int promotable_replicas = 0;
};

class Pipeline {
public:
    /// `opened` runs for each new connection, and may throw a Failure to reject it.
    Pipeline(Network& network, const Address& address, Standing& standing, std::function<void()> opened)
        : options_{network.settings.options},
          standing_{standing},
          link_{network.reactor,
                address,
                options_,
                {.greeting = node_greeting(network.settings),
                 .verify = [this](std::string_view command,
                                  ReplyView reply) { facts_.learn(command, reply, options_); },
                 .opened = std::move(opened),
                 .closed = [&network] { network.listener.on_disconnect(); }}},
          acks_{link_, options_, standing.promotable_replicas} {}

    [[nodiscard]] Link& link() noexcept { return link_; }
    [[nodiscard]] const Link& link() const noexcept { return link_; }
    [[nodiscard]] const ServerFacts& facts() const noexcept { return facts_; }

    /// An error reply comes back as a failure, together with the reply.
    void send(SharedRequest request, Detour detour, Completion done) {
        const bool digest_unknown = request->lacks_digest();
        write(std::move(request), detour, digest_unknown, std::move(done));
    }

private:
    static constexpr Millis recount_period{1000};

    void write(SharedRequest request, Detour detour, bool with_source, Completion done) {
        if (standing_.clustered && !options_.replicas) recount_replicas();
        if (with_source) load(*request->script());
        if (detour.asking) link_.send({"ASKING"}, [](const Result&) {});
        const Spelling spelling{.with_source = with_source, .first_key_only = detour.first_key_only};
        const auto append = [&sent = *request, spelling](std::string& out) { sent.append_to(out, spelling); };
        link_.send_with(append, [this, request = std::move(request), detour, with_source,
                                 done = std::move(done)](Result result) mutable {
            const bool unloaded = !with_source && result.view().error().starts_with("NOSCRIPT");
            if (unloaded && !request->withdrawn) {
                return write(std::move(request), detour, true, std::move(done));
            }
            if (unloaded) load(*request->script());
            conclude(std::move(result), std::move(done));
        });
        acks_.cover();
    }

    void load(Script& script) {
        link_.send({"SCRIPT", "LOAD", script.source()},
                   [&script](const Result& loaded) { script.learn_digest(loaded.view().text()); });
    }

    void conclude(Result result, Completion done) {
        result.failure = failure_in(result, link_.address());
        // After READONLY, the address may lead to the new master by now.
        if (result.failure && has_code(result.view().error(), {"READONLY"})) {
            link_.drop(failure_of(result.view().error()));
        }
        if (!result.failure && uncounted_) {
            result.fate = Fate::voided;
            result.failure = uncounted_;
        }
        if (result.failure) return done(std::move(result));
        result.server_started = facts_.started;
        result.server_restarted = standing_.restarted;
        acks_.confirm(std::move(result), std::move(done));
    }

    /// Asked ahead of a request on the same connection, so that the count is in before that is judged.
    void recount_replicas() {
        const Instant now = Clock::now();
        if (now < recount_at_) return;
        recount_at_ = now + recount_period;
        link_.send({"CLUSTER", "NODES"}, [this](const Result& result) {
            uncounted_ = failure_in(result, link_.address());
            if (uncounted_) {
                recount_at_ = {};
            } else {
                standing_.promotable_replicas = promotable_replicas(result.view().text());
            }
        });
    }

    const ClientOptions& options_;
    Standing& standing_;
    ServerFacts facts_;
    Instant recount_at_{};
    std::optional<Failure> uncounted_;
    Link link_;
    ReplicaAcks acks_;
};

}  // namespace redlock::detail
