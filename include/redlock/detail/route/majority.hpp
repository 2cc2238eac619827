// The route to a quorum: every request goes to all of its independent servers at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <redlock/detail/route/ballot.hpp>
#include <redlock/detail/route/nodes.hpp>
#include <redlock/detail/wire/pending.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

class MajorityRoute final : public Route {
public:
    /// Returns once a majority has connected. Throws a Failure, or std::invalid_argument for a server that is
    /// listed twice.
    MajorityRoute(Reactor& reactor, Lanes& lanes, RouteListener& listener, std::vector<Settings> servers)
        : reactor_{reactor}, identities_(servers.size()) {
        for (Settings& settings : servers) {
            networks_.push_back(
                std::make_unique<Network>(Network{reactor, lanes, listener, std::move(settings)}));
        }
        for (std::size_t index = 0; index < networks_.size(); ++index) {
            nodes_.adopt(std::make_unique<Node>(*networks_[index],
                                                networks_[index]->settings.addresses.front(),
                                                [this, index](Node& node) { vet(index, node); }));
        }
        connect();
    }

    void send(SharedRequest request, Completion done) override {
        const auto ballot =
            std::make_shared<Ballot>(reactor_.schedule(), nodes_, request->grants, std::move(done));
        for (std::size_t voter = 0; voter < nodes_.size(); ++voter) {
            nodes_[voter].send(request,
                               [ballot, voter](Result result) { ballot->count(voter, std::move(result)); });
        }
    }

    [[nodiscard]] Instant stragglers_due() const override {
        constexpr Millis longest_silence{250};
        Instant latest{};
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            const Instant since = nodes_[index].link().silent_since();
            if (since != never) latest = std::max(latest, since + longest_silence);
        }
        return latest;
    }

    [[nodiscard]] bool is_quorum() const noexcept override { return true; }

    [[nodiscard]] std::string server(std::string_view /*name*/) const override {
        return "a quorum of " + std::to_string(networks_.size());
    }

private:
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
            duplicate_ = concat({"the Quorum lists one server twice, as ", nodes_[other].address().text(),
                                 " and as ", node.address().text()});
            throw Failure{Errc::unsafe_server, Retry::is_futile, duplicate_};
        }
        identities_[index] = identity;
    }

    /// A server that is down is a minority's affair. Any other failure is a mistake in the set-up.
    static Vote vote_of(const Result& probe, std::string& trouble) {
        if (!probe.failure) return Vote::yes;
        if (!probe.failure->is_outage()) throw Failure{*probe.failure};
        trouble += concat({"; ", probe.failure->what()});
        return Vote::failed;
    }

    /// The rest get a moment more than the majority, so that a wrong login or a duplicate shows now.
    void connect() {
        Waker waker;
        std::vector<std::unique_ptr<Pending>> probes;
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            probes.push_back(std::make_unique<Pending>(reactor_, waker));
            nodes_[index].probe(probes.back()->completion());
        }
        Tally tally{probes.size()};
        std::string trouble;
        Instant deadline = never;
        for (std::size_t unanswered = probes.size(); unanswered > 0 && Clock::now() < deadline;) {
            reactor_.wait(waker, deadline);
            if (!duplicate_.empty()) refuse_argument(duplicate_);
            for (std::unique_ptr<Pending>& probe : probes) {
                if (!probe || !probe->ready()) continue;
                tally.add(vote_of(std::exchange(probe, nullptr)->await(), trouble));
                --unanswered;
            }
            if (tally.verdict() == Verdict::failed) {
                throw outage(concat({server({}), ": no majority answers", trouble}));
            }
            if (tally.verdict() == Verdict::yes && deadline == never) {
                deadline = Clock::now() + straggler_grace;
            }
        }
    }

    Reactor& reactor_;
    std::vector<std::unique_ptr<Network>> networks_;
    std::vector<std::string> identities_;
    std::string duplicate_;
    Nodes nodes_;
};

}  // namespace redlock::detail
