// Reads what a Cluster says about itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <redlock/detail/base/text.hpp>
#include <redlock/detail/config/address.hpp>
#include <redlock/detail/route/testimony.hpp>
#include <redlock/detail/script/slot.hpp>
#include <redlock/detail/wire/reply.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

/// An empty host stands for that of the node which was asked, and `?` for one that it does not know.
[[nodiscard]] inline std::optional<Address> announced_address(std::string_view host, long long port,
                                                              const Address& asked) {
    if (host == "?" || to_port(port) == 0) return std::nullopt;
    const std::string_view same_host = asked.is_unix() ? std::string_view{"localhost"} : asked.host;
    return Address{std::string{host.empty() ? same_host : host}, to_port(port)};
}

/// Where `MOVED slot host:port` or `ASK slot host:port` points.
[[nodiscard]] inline std::optional<Address> redirect_target(std::string_view error, const Address& asked) {
    cut(error, ' ');
    cut(error, ' ');
    const std::size_t colon = error.rfind(':');
    if (colon == std::string_view::npos) return std::nullopt;
    return announced_address(error.substr(0, colon), to_number(error.substr(colon + 1)).value_or(0), asked);
}

/// One line of CLUSTER NODES.
struct ClusterMember {
    std::string id{};
    std::string host{};
    std::string port{};
    std::string flags{};
    std::string master{};     ///< The id of a replica's master.
    long long ping_sent = 0;  ///< When the ping that it has not answered was sent, in Unix milliseconds.
    bool has_slots = false;

    [[nodiscard]] bool is(std::string_view flag) const noexcept {
        for (std::string_view rest = flags; !rest.empty();) {
            if (cut(rest, ',') == flag) return true;
        }
        return false;
    }
};

/// The Cluster as one node sees it.
class ClusterView {
public:
    ClusterView() = default;

    explicit ClusterView(std::string_view nodes) {
        while (!nodes.empty()) {
            members_.push_back(read_member(cut(nodes, '\n')));
            if (members_.back().is("myself")) self_ = members_.back();
        }
    }

    [[nodiscard]] const ClusterMember& self() const noexcept { return self_; }

    /// A replica that has failed may come back, and still take over. A node that did not yet know itself as a
    /// master cannot say which replicas it has.
    [[nodiscard]] Roster roster() const {
        Roster roster{.unnamed = self_.is("master") ? 0U : 1U, .complete = true};
        for (const ClusterMember& member : members_) {
            if (member.master != self_.id) continue;
            std::vector<std::string>& names = member.is("nofailover") ? roster.barred : roster.promotable;
            names.push_back(replica_name(member.host, member.port));
        }
        return roster;
    }

    /// Those without slots are included: they cannot vote, but Redis 7 heeds their reports of a failure.
    [[nodiscard]] std::vector<ClusterMember> masters_besides(std::string_view id) const {
        std::vector<ClusterMember> masters;
        std::ranges::copy_if(members_, std::back_inserter(masters), [id](const ClusterMember& member) {
            return member.is("master") && member.id != id;
        });
        return masters;
    }

    /// The other masters, and this one's replicas: one that is promoted knows that before anybody else.
    [[nodiscard]] std::vector<ClusterMember> witnesses() const {
        std::vector<ClusterMember> witnesses = masters_besides(self_.id);
        std::ranges::copy_if(members_, std::back_inserter(witnesses),
                             [this](const ClusterMember& member) { return member.master == self_.id; });
        return witnesses;
    }

    /// The masters with slots, a majority of which it takes to fail a node and to elect its replica.
    [[nodiscard]] std::size_t voters() const {
        return static_cast<std::size_t>(
            std::count_if(members_.begin(), members_.end(),
                          [](const auto& member) { return member.is("master") && member.has_slots; }));
    }

    /// What this node says about `master`, given by that master's own line. `time` and `timeout` are this
    /// node's replies to TIME and to CONFIG GET cluster-node-timeout. Empty if it cannot tell.
    [[nodiscard]] std::optional<Statement> statement_on(const ClusterMember& master, ReplyView time,
                                                        ReplyView timeout) const {
        const auto seen = std::ranges::find_if(
            members_, [&](const ClusterMember& member) { return member.id == master.id; });
        if (seen == members_.end() || self_.id == master.id) return std::nullopt;
        if (!seen->is("master") || seen->is("fail") || seen->is("fail?") || seen->is("noaddr")) {
            return Statement{.objection = concat({"has it flagged ", quote(seen->flags)})};
        }
        // A deposed master keeps its flag until it has heard the news.
        if (!seen->has_slots && (master.has_slots || !master.is("master"))) {
            return Statement{.objection = "sees its slots elsewhere"};
        }
        Statement statement;
        if (const std::optional<long long> millis = to_number(timeout[1].text())) {
            statement.timeout = believable(*millis);
        }
        if (seen->ping_sent > 0) {
            const std::optional<long long> seconds = to_number(time[0].text());
            if (!seconds) return std::nullopt;
            const long long now =
                std::clamp(*seconds, 0LL, 1LL << 40) * 1000 + to_number(time[1].text()).value_or(0) / 1000;
            statement.silence = believable(now - seen->ping_sent);
        }
        for (const ClusterMember& member : members_) {
            if (member.master != master.id || member.is("fail") || member.is("fail?") ||
                member.is("nofailover")) {
                continue;
            }
            statement.live_replicas.push_back(replica_name(member.host, member.port));
        }
        return statement;
    }

private:
    /// `line` is `id host:port@bus[,name] flags master ping-sent pong-received epoch link [slots...]`.
    [[nodiscard]] static ClusterMember read_member(std::string_view line) {
        ClusterMember member{.id = std::string{cut(line, ' ')}};
        std::string_view addresses = cut(line, ' ');
        const std::string_view address = cut(addresses, '@');
        if (const std::size_t colon = address.rfind(':'); colon != std::string_view::npos) {
            member.host = address.substr(0, colon);
            member.port = address.substr(colon + 1);
        }
        member.flags = cut(line, ' ');
        member.master = cut(line, ' ');
        member.ping_sent = to_number(cut(line, ' ')).value_or(0);
        for (int skipped = 0; skipped < 3; ++skipped) cut(line, ' ');
        member.has_slots = !line.empty() && line.front() != '[';  // Brackets are for a slot in migration.
        return member;
    }

    std::vector<ClusterMember> members_;
    ClusterMember self_;
};

/// Collects what the other masters say about the one whose view is `own`.
class ClusterHearing {
public:
    explicit ClusterHearing(const ClusterView& own) : master_{own.self()} {
        panel_.quorum = own.voters() / 2 + 1;
        for (const ClusterMember& other : own.masters_besides(master_.id)) unheard_.push_back(other.id);
        panel_.size = unheard_.size();
    }

    /// Takes one node's replies to CLUSTER NODES, TIME and CONFIG GET cluster-node-timeout.
    void hear(ReplyView nodes, ReplyView time, ReplyView timeout) {
        const ClusterView view{nodes.text()};
        std::optional<Statement> statement = view.statement_on(master_, time, timeout);
        if (!statement) return;
        // Only the known masters can vouch, once each. Any node that has become a master can object.
        const bool objects = view.self().is("master") && !statement->objection.empty();
        if (std::erase(unheard_, view.self().id) == 0 && !objects) return;
        statements_.push_back(*std::move(statement));
        // A master that is cut off may not know how the Cluster has changed.
        panel_.size = std::max(panel_.size, view.masters_besides(master_.id).size());
        panel_.quorum = std::min(panel_.quorum, view.voters() / 2 + 1);
    }

    [[nodiscard]] Testimony testimony(const Shortfall& shortfall, Instant asked, Instant now) const {
        return weigh(statements_, panel_, shortfall, asked, now);
    }

private:
    ClusterMember master_;
    Panel panel_{.members = "other masters", .timeout = "cluster-node-timeout"};
    std::vector<Statement> statements_;
    std::vector<std::string> unheard_;
};

}  // namespace redlock::detail
