// One server: the route to a standalone one, and the part that every other route is built from.
#pragma once

#include <functional>
#include <optional>
#include <redlock/detail/route/cluster_facts.hpp>
#include <redlock/detail/route/greeting.hpp>
#include <redlock/detail/route/replica_acks.hpp>
#include <redlock/detail/route/route.hpp>
#include <redlock/detail/route/subscriber.hpp>
#include <redlock/detail/wire/link.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace redlock::detail {

/// How a Cluster wants a request sent.
struct Detour {
    bool asking = false;
    bool first_key_only = false;
};

class Node final : public Route {
public:
    /// `vet` may throw a Failure to reject a server that has passed the usual checks.
    Node(Network& network, Address address, std::function<void(Node&)> vet = {})
        : network_{network},
          vet_{std::move(vet)},
          link_{
              network.reactor,
              std::move(address),
              network.settings.options,
              {.greeting = node_greeting(network.settings),
               .verify = [this](std::string_view command,
                                ReplyView reply) { facts_.learn(command, reply, network_.settings.options); },
               .opened = [this] { opened(); },
               .closed = [this] { network_.listener.on_disconnect(); }}},
          acks_{link_, network.settings.options} {}

    [[nodiscard]] Link& link() noexcept { return link_; }
    [[nodiscard]] const Address& address() const noexcept { return link_.address(); }
    [[nodiscard]] const ServerFacts& facts() const noexcept { return facts_; }

    /// Connects, to learn at once of a wrong address or login.
    void probe(Completion done) { link_.send({"HELLO", "2"}, std::move(done)); }

    void expect_replicas(int count) noexcept { acks_.expect(count); }
    void join_cluster() noexcept { clustered_ = true; }

    void send(SharedRequest request, Completion done) override {
        send(std::move(request), {}, std::move(done));
    }

    /// An error reply comes back as a failure, together with the reply.
    void send(SharedRequest request, Detour detour, Completion done) {
        const bool digest_unknown = request->script != nullptr && request->script->digest().empty();
        write(std::move(request), detour, digest_unknown, std::move(done));
    }

    [[nodiscard]] std::optional<Mailbox> mailbox(std::string_view name) override {
        if (!subscriber_)
            subscriber_.emplace(network_, address(), clustered_ ? Channels::per_slot : Channels::one);
        return subscriber_->mailbox(name);
    }

    [[nodiscard]] std::string server(std::string_view /*name*/) const override { return address().text(); }

private:
    static constexpr Millis recount_period{1000};

    void write(SharedRequest request, Detour detour, bool with_source, Completion done) {
        if (clustered_ && !network_.settings.options.replicas) recount_replicas();
        const Spelled spelled{*request,
                              {.with_source = with_source, .first_key_only = detour.first_key_only}};
        if (with_source) {
            link_.send({"SCRIPT", "LOAD", spelled.words()[1]},
                       [script = request->script](const Result& loaded) {
                           script->learn_digest(loaded.view().text());
                       });
        }
        if (detour.asking) link_.send({"ASKING"}, [](const Result&) {});
        link_.send(spelled.words(), [this, request = std::move(request), detour, with_source,
                                     done = std::move(done)](Result result) mutable {
            if (!with_source && result.view().error().starts_with("NOSCRIPT")) {
                write(std::move(request), detour, true, std::move(done));
            } else {
                conclude(std::move(result), std::move(done));
            }
        });
        acks_.cover();
    }

    void conclude(Result result, Completion done) {
        if (result.failure) return done(std::move(result));
        if (const std::string_view error = result.view().error(); !error.empty()) {
            const Failure failure = failure_of(error);
            result.failure = failure.at(address().text());
            // The address may lead to the new master by now.
            if (has_code(error, {"READONLY"})) link_.drop(failure);
            return done(std::move(result));
        }
        if (uncounted_) {
            result.fate = Fate::voided;
            result.failure = uncounted_;
            return done(std::move(result));
        }
        result.server_started = facts_.started;
        result.server_restarted = restarted_;
        acks_.confirm(std::move(result), std::move(done));
    }

    /// Asked ahead of a request on the same connection, so that the count is in before that is judged.
    void recount_replicas() {
        const Instant now = Clock::now();
        if (now < recount_at_) return;
        recount_at_ = now + recount_period;
        link_.send({"CLUSTER", "NODES"}, [this](const Result& result) {
            uncounted_ = result.failure;
            if (!result.view().error().empty())
                uncounted_ = failure_of(result.view().error()).at(address().text());
            if (uncounted_) {
                recount_at_ = {};
            } else {
                acks_.expect(promotable_replicas(result.view().text()));
            }
        });
    }

    void opened() {
        if (vet_) vet_(*this);
        if (last_run_id_) {
            restarted_ = restarted_ || *last_run_id_ != facts_.run_id;
            network_.listener.on_reconnect(address().text());
        }
        last_run_id_ = facts_.run_id;
    }

    Network& network_;
    std::function<void(Node&)> vet_;
    ServerFacts facts_;
    std::optional<std::string> last_run_id_;
    bool restarted_ = false;
    bool clustered_ = false;
    Instant recount_at_{};
    std::optional<Failure> uncounted_;
    Link link_;
    ReplicaAcks acks_;
    std::optional<Subscriber> subscriber_;
};

}  // namespace redlock::detail
