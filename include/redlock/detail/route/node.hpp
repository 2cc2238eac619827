// One server, which every route is built from. It vets the server, mends NOSCRIPT, and holds replies back
// until they count.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <redlock/detail/route/confirmer.hpp>
#include <redlock/detail/route/greeting.hpp>
#include <redlock/detail/route/pause.hpp>
#include <redlock/detail/route/route.hpp>
#include <redlock/detail/route/subscriber.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

/// How a Cluster wants a request sent.
struct Redirect {
    bool asking = false;
    bool first_key_only = false;
};

class Node {
public:
    /// `vet` may throw a Failure to reject a server that has passed the usual checks.
    Node(Network& network, const Address& address, std::function<void(Node&)> vet = {})
        : network_{network},
          vet_{std::move(vet)},
          link_{network.environment,
                address,
                network.settings.options,
                {.login = &network.login,
                 .greeting = node_greeting(network.settings),
                 .verify =
                     [this](std::string_view command, ReplyView reply) {
                         facts_.learn(command, reply, network_.settings.options, network_.environment.now());
                     },
                 .opened = [this] { opened(); },
                 .closed = [this] { closed(); }}} {}

    [[nodiscard]] const Address& address() const noexcept { return link_.address(); }
    [[nodiscard]] Link& link() noexcept { return link_; }
    [[nodiscard]] const ServerFacts& facts() const noexcept { return facts_; }
    [[nodiscard]] ServerHistory& history() noexcept { return history_; }
    [[nodiscard]] bool replicated() const noexcept { return confirmer_.replicated(); }
    [[nodiscard]] bool identifies_replicas() const noexcept { return confirmer_.identifies_replicas(); }

    void join(Deployment* deployment) noexcept {
        deployment_ = deployment;
        confirmer_.join(deployment);
    }

    /// `done` runs inside this call if the server is connected already.
    void connect(Completion done) { link_.is_open() ? done({}) : link_.open(std::move(done)); }

    /// Fails every request in flight, and ends the subscription.
    void disconnect(const Failure& why) {
        link_.drop(why);
        if (subscriber_) subscriber_->disconnect(why);
    }

    /// An error reply comes back as a failure, together with the reply.
    void send(SharedRequest request, Completion done, Redirect redirect = {}) {
        write({.request = std::move(request), .done = std::move(done), .redirect = redirect});
    }

    /// As Route::mailbox().
    [[nodiscard]] std::optional<Mailbox> mailbox(std::string_view name, Channels channels = Channels::one) {
        if (!subscriber_) subscriber_.emplace(network_, address(), channels);
        return subscriber_->mailbox(name);
    }

private:
    struct Call {
        SharedRequest request;
        Completion done;
        Redirect redirect;
        int misses = 0;  ///< How often the server has answered NOSCRIPT.
        /// Set if the call carries its script's source.
        std::shared_ptr<const Script*> loads{};
    };

    /// After so many, a call brings the source along even if another is doing so.
    static constexpr int most_misses = 3;

    void write(Call call) {
        if (call.redirect.asking) link_.send({"ASKING"}, [](const Result&) {});
        const Request& request = *call.request;
        const Encoding encoding{.with_source = call.loads != nullptr,
                                .first_key_only = call.redirect.first_key_only};
        link_.send_with(
            [&](std::string& out) { append(out, request, encoding); },
            [this, call = std::move(call)](Result result) mutable { conclude(call, std::move(result)); });
        if (request.patience > Duration{} && request.patience < network_.settings.options.command_timeout) {
            link_.limit_patience(request.patience + confirmer_.blocking_time());
        }
        confirmer_.cover(request);
    }

    /// A server that has yet to be greeted could be Kvrocks too.
    void append(std::string& out, const Request& request, Encoding encoding) const {
        if (!request.is_plain_set() || (has_opened_ && !facts_.is_kvrocks)) {
            return request.append_to(out, encoding);
        }
        request.through(script<lua::guarded_set>()).append_to(out, {.with_source = true});
    }

    void conclude(Call& call, Result result) {
        const std::string_view error = result.view().error();
        if (!result.failure && error.empty()) {
            history_.serve();
            result.server_started = facts_.started;
            return confirmer_.confirm(*call.request, std::move(result), std::move(call.done));
        }
        if (error.starts_with("NOSCRIPT") && !call.loads) return resend(std::move(call));
        result.failure = failure_in(result, address());
        // After READONLY, the address may lead to the new master by now.
        if (has_code(error, {"READONLY"})) link_.drop(failure_of(error));
        if (deployment_ != nullptr) deployment_->on_failure(result.fate);
        call.done(std::move(result));
    }

    /// One call brings the source, and the others that missed the script go behind it with the digest again.
    void resend(Call call) {
        if (!call.request->may_be_resent()) {
            return call.done(
                Result::failed(Fate::never_sent, outage("the request was withdrawn").at(address().text())));
        }
        const Script* const script = call.request->script();
        std::erase_if(loading_, [](const auto& load) { return load.expired(); });
        const bool is_loading =
            std::ranges::any_of(loading_, [script](const auto& load) { return *load.lock() == script; });
        if (++call.misses >= most_misses || !is_loading) call.loads = std::make_shared<const Script*>(script);
        if (!is_loading) loading_.emplace_back(call.loads);
        write(std::move(call));
    }

    void opened() {
        if (vet_) vet_(*this);
        const Replication replication = read_replication(facts_.replication);
        confirmer_.opened(facts_.replication.empty() ? nullptr : &replication);
        const bool same_server = history_.greet(facts_, replication, network_.environment.now());
        if (!std::exchange(has_opened_, true)) return;
        if (subscriber_ && !same_server) {
            subscriber_->disconnect(outage("the address leads to another server"));
        }
        network_.listener.on_reconnect(address().text());
    }

    void closed() {
        confirmer_.closed();
        network_.listener.on_disconnect();
    }

    Network& network_;
    std::function<void(Node&)> vet_;
    Deployment* deployment_ = nullptr;
    ServerFacts facts_;
    ServerHistory history_;
    bool has_opened_ = false;
    std::vector<std::weak_ptr<const Script*>> loading_;  ///< The scripts whose source is on its way.
    Link link_;
    Confirmer confirmer_{network_, link_, history_};
    std::optional<Subscriber> subscriber_;
};

}  // namespace redlock::detail
