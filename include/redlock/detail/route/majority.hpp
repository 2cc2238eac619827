// The route to a quorum: every request goes to all of its independent servers at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <redlock/detail/route/quorum_call.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

template <class = void>
class MajorityRoute final : public Route {
public:
    MajorityRoute(Environment& environment, RouteListener& listener, std::vector<Settings> servers)
        : environment_{environment}, identities_(servers.size()) {
        for (Settings& settings : servers) {
            networks_.push_back(std::make_unique<Network>(environment, listener, std::move(settings)));
        }
        for (std::size_t index = 0; index < networks_.size(); ++index) {
            nodes_.push_back(std::make_unique<Node>(*networks_[index],
                                                    networks_[index]->settings.addresses.front(),
                                                    [this, index](Node& node) { vet(index, node); }));
        }
    }

    /// The rest get a moment more than the majority, so that a wrong login or a duplicate shows now.
    void connect(Completion done) override {
        connected_ = std::move(done);
        for (const std::unique_ptr<Node>& node : nodes_) {
            node->connect([this](const Result& probe) { count_probe(probe); });
        }
    }

    void send(SharedRequest request, Completion done) override {
        const auto call = std::make_shared<QuorumCall>(environment_, nodes_, request, std::move(done));
        for (std::size_t voter = 0; voter < nodes_.size(); ++voter) {
            nodes_[voter]->send(request,
                                [this, call, voter, renews = request->restore != nullptr](Result result) {
                                    if (renews && result.fate != Fate::answered) watch(voter);
                                    call->count(voter, std::move(result));
                                });
        }
    }

    [[nodiscard]] Instant stragglers_due() const override {
        constexpr Millis longest_silence{250};
        Instant latest{};
        for (const std::unique_ptr<Node>& node : nodes_) {
            const Instant since = node->link().silence().since();
            if (since != never) latest = std::max(latest, since + longest_silence);
        }
        return latest;
    }

    [[nodiscard]] bool is_quorum() const noexcept override { return true; }

    [[nodiscard]] std::string server(std::string_view /*name*/) const override {
        return "a quorum of " + std::to_string(networks_.size());
    }

private:
    static constexpr Millis watch_period{200};

    /// A server that missed a renewal may come back empty. Its copies are then restored at once, since the
    /// next server may be restarted before the next renewal.
    void watch(std::size_t index) noexcept {
        watched_until_[index] = environment_.now() + memory_span;
        watch_.set_no_later_than(environment_.now() + watch_period);
    }

    void probe_watched() {
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            if (environment_.now() >= watched_until_[index]) continue;
            watch_.set(environment_.now() + watch_period);
            Node& node = *nodes_[index];
            if (node.link().is_open()) {
                networks_[index]->listener.on_disconnect();
                watched_until_[index] = {};
            } else if (node.link().unanswered() == 0) {
                node.connect([this](const Result& probe) {
                    if (!probe.failure) watch_.soon();
                });
            }
        }
    }

    /// Keeps one server from voting twice under two names, on every connection.
    void vet(std::size_t index, Node& node) {
        if (node.facts().mode == "cluster") {
            throw Failure{Errc::unsafe_server, Retry::is_futile,
                          "it belongs to a Cluster; a Quorum needs independent servers"};
        }
        const std::string identity =
            node.facts().run_id.empty() ? node.link().peer_name() : node.facts().run_id;
        for (std::size_t other = 0; other < identities_.size(); ++other) {
            if (other == index || identities_[other] != identity) continue;
            throw Failure{Errc::unsafe_server, Retry::needs_other_arguments,
                          concat({"the Quorum lists one server twice, as ", nodes_[other]->address().text(),
                                  " and as ", node.address().text()})};
        }
        identities_[index] = identity;
    }

    /// A server that is down is a minority's affair. Any other failure is a mistake in the set-up.
    void count_probe(const Result& probe) {
        if (probe.failure && !probe.failure->is_outage()) return end_connecting(probe.failure);
        if (probe.failure) trouble_ += concat({"; ", probe.failure->what()});
        probes_.add(probe.failure ? Vote::failed : Vote::yes);
        if (probes_.verdict() == Verdict::failed) {
            end_connecting(outage(concat({server({}), ": no majority answers", trouble_})));
        } else if (++probed_ == nodes_.size()) {
            end_connecting(std::nullopt);
        } else if (probes_.verdict() == Verdict::yes) {
            grace_.set_no_later_than(environment_.now() + straggler_grace);
        }
    }

    void end_connecting(std::optional<Failure> failure) {
        if (connected_) std::exchange(connected_, nullptr)({.failure = std::move(failure)});
    }

    Environment& environment_;
    std::vector<std::unique_ptr<Network>> networks_;
    std::vector<std::string> identities_;
    Nodes nodes_;
    std::vector<Instant> watched_until_ = std::vector<Instant>(identities_.size());
    Timer watch_{environment_.schedule, [this] { probe_watched(); }};
    Completion connected_;
    Tally probes_{identities_.size()};
    std::size_t probed_ = 0;
    std::string trouble_;
    Timer grace_{environment_.schedule, [this] { end_connecting(std::nullopt); }};
};

}  // namespace redlock::detail
