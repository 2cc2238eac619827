// The route to a Cluster: each request goes to the master of its lock's slot.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <redlock/detail/route/cluster_node.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

template <class = void>
class ClusterRoute final : public Route {
public:
    /// Until the slots are read, and wherever they are out of date, redirections lead the way.
    ClusterRoute(Network& network, std::shared_ptr<Node> seed)
        : network_{network}, masters_(slot_count, &adopt(std::move(seed))) {
        for (const Address& address : network.settings.addresses) member(address);
    }

    void connect(Completion done) override { connect(nodes_.size(), std::move(done)); }

    void send(SharedRequest request, Completion done) override {
        ClusterNode<>& master = master_of(request->first_key());
        send_to(master, {.request = std::move(request), .done = std::move(done)});
    }

    [[nodiscard]] std::optional<Mailbox> mailbox(std::string_view name) override {
        return master_of(name).node().mailbox(name, Channels::per_slot);
    }

    [[nodiscard]] std::size_t slot(std::string_view name) const noexcept override { return slot_of(name); }

    [[nodiscard]] std::vector<std::string> a_name_on_each_master() const override {
        std::vector<std::string> names;
        for (const std::unique_ptr<ClusterNode<>>& node : nodes_) {
            if (const std::size_t slot = first_slot(*node); slot < slot_count) {
                names.push_back(pad_into_slot("", slot));
            }
        }
        return names;
    }

    [[nodiscard]] std::string server(std::string_view name) const override {
        return master_of(name).node().address().text();
    }

private:
    struct Journey {
        SharedRequest request;
        Completion done;
        Redirect redirect{};
        bool repeated = false;
        int hops = 0;
    };

    static constexpr int max_hops = 8;
    static constexpr Millis reading_pause{100};

    [[nodiscard]] Instant now() const noexcept { return network_.environment.now(); }
    [[nodiscard]] ClusterNode<>& master_of(std::string_view key) const noexcept {
        return *masters_[slot_of(key)];
    }

    /// `slot_count` if it has none.
    [[nodiscard]] std::size_t first_slot(const ClusterNode<>& node) const noexcept {
        return static_cast<std::size_t>(std::ranges::find(masters_, &node) - masters_.begin());
    }

    /// Returns whether that is news.
    bool assign(std::size_t slot, ClusterNode<>& master) noexcept {
        const ClusterNode<>* const former = std::exchange(masters_[slot], &master);
        if (former == &master) return false;
        master.node().history().step_up(now());
        master.node().history().inherit(former->node().history());
        return true;
    }

    ClusterNode<>& adopt(std::shared_ptr<Node> node) {
        return *nodes_.emplace_back(std::make_unique<ClusterNode<>>(
            network_, std::move(node),
            [this](const ClusterMember& other, const Address& asked) { return link_to(other, asked); }));
    }

    /// Adds the node if it is new. It connects only when it is first used.
    ClusterNode<>& member(const Address& address) {
        const auto known = std::find_if(nodes_.begin(), nodes_.end(),
                                        [&](const auto& node) { return node->node().address() == address; });
        if (known == nodes_.end()) tidy_.soon();
        ClusterNode<>& node =
            known != nodes_.end() ? **known : adopt(std::make_shared<Node>(network_, address));
        node.needed_at = now();
        return node;
    }

    /// CLUSTER SLOTS gives the address that clients are meant to use, but not for a master without slots.
    [[nodiscard]] Link* link_to(const ClusterMember& other, const Address& asked) {
        for (const std::unique_ptr<ClusterNode<>>& node : nodes_) {
            if (node->id == other.id) return &member(node->node().address()).node().link();
        }
        const std::optional<Address> address =
            announced_address(other.host, to_number(other.port).value_or(0), asked);
        return address ? &member(*address).node().link() : nullptr;
    }

    /// Forgets the nodes that have left the Cluster, whenever a new one has come.
    void tidy() {
        for (const Address& address : network_.settings.addresses) member(address);
        std::erase_if(nodes_, [this](const std::unique_ptr<ClusterNode<>>& node) {
            return now() > node->needed_at + memory_span && node->node().link().unanswered() == 0 &&
                   first_slot(*node) == slot_count;
        });
    }

    void connect(std::size_t tries, Completion done) {
        read_slots(*nodes_[readings_ % nodes_.size()], [this, tries, done = std::move(done)](Result result) {
            if (!result.failure || !result.failure->is_outage() || tries <= 1) return done(std::move(result));
            ++readings_;
            connect(tries - 1, done);
        });
    }

    void read_slots(ClusterNode<>& source, Completion done) {
        read_again_at_ = now() + reading_pause;
        Node& node = source.node();
        node.link().send({"CLUSTER", "SLOTS"}, [this, &node, done = std::move(done)](Result result) {
            learn_slots(result.view(), node.address());
            result.failure = failure_in(result, node.address());
            done(std::move(result));
        });
    }

    /// Asks one node after another, so that a dead one cannot hide the news.
    void read_slots_again(ClusterNode<>* source) {
        if (now() < read_again_at_) return;
        read_slots(source != nullptr ? *source : *nodes_[++readings_ % nodes_.size()], [](const Result&) {});
    }

    void learn_slots(ReplyView ranges, const Address& source) {
        bool moved = false;
        for (std::size_t index = 0; index < ranges.size(); ++index) {
            moved |= learn_range(ranges[index], source);
        }
        if (!moved) return;
        for (const std::unique_ptr<ClusterNode<>>& node : nodes_) {
            if (first_slot(*node) == slot_count) node->node().history().step_down();
        }
        network_.listener.on_mailbox_change();
    }

    /// `range` is the first slot, the last, the master and its replicas. Returns whether a slot has moved.
    bool learn_range(ReplyView range, const Address& source) {
        const auto first = static_cast<std::size_t>(range[0].number());
        const auto last = std::min(static_cast<std::size_t>(range[1].number()), slot_count - 1);
        bool moved = false;
        for (std::size_t index = 2; index < range.size(); ++index) {
            const ReplyView entry = range[index];
            const std::optional<Address> address =
                announced_address(entry[0].text(), entry[1].number(), source);
            if (!address) continue;
            ClusterNode<>& node = member(*address);
            for (const std::unique_ptr<ClusterNode<>>& other : nodes_) {
                if (other->id == entry[2].text()) other->id.clear();
            }
            node.id = entry[2].text();
            for (std::size_t slot = first; index == 2 && slot <= last; ++slot) moved |= assign(slot, node);
        }
        return moved;
    }

    void send_to(ClusterNode<>& node, Journey journey) {
        SharedRequest request = journey.request;
        const Redirect redirect = journey.redirect;
        node.send(
            std::move(request),
            [this, &node, journey = std::move(journey)](Result result) mutable {
                ClusterNode<>* const next =
                    result.failure ? next_hop(node.node().address(), result, journey) : nullptr;
                if (next != nullptr && journey.request->may_be_resent()) {
                    return send_to(*next, std::move(journey));
                }
                result.repeated = journey.repeated;
                journey.done(std::move(result));
            },
            redirect);
    }

    /// Where a request that failed at `asked` should go next, if anywhere.
    ClusterNode<>* next_hop(const Address& asked, Result& result, Journey& journey) {
        const std::string_view error = result.view().error();
        const std::string_view key = journey.request->first_key();
        if (has_code(error, {"MOVED", "ASK"})) {
            const std::optional<Address> target = redirect_target(error, asked);
            if (target && ++journey.hops <= max_hops) {
                ClusterNode<>& next = member(*target);
                journey.redirect.asking = error.starts_with("ASK");
                if (journey.redirect.asking) {
                    next.node().history().inherit(master_of(key).node().history());
                } else {
                    assign(slot_of(key), next);
                    read_slots_again(&next);
                }
                return &next;
            }
            result.failure = outage("the Cluster does not agree on the slot's master").at(asked.text());
        }
        if (stopped_by_migration(error)) {
            journey.repeated = true;
            result.fate = Fate::unknown;
        }
        // While a slot migrates, neither node runs a script unless it has all of the script's keys.
        const bool keys_are_split = has_code(error, {"TRYAGAIN"}) || stopped_by_migration(error);
        if (keys_are_split && journey.request->first_key_suffices && !journey.redirect.first_key_only) {
            journey.redirect = {.first_key_only = true};
            return &master_of(key);
        }
        if (!keys_are_split && result.failure && result.failure->transient()) read_slots_again(nullptr);
        return nullptr;
    }

    Network& network_;
    std::vector<std::unique_ptr<ClusterNode<>>> nodes_;
    std::vector<ClusterNode<>*> masters_;
    Instant read_again_at_{};
    std::size_t readings_ = 0;
    Timer tidy_{network_.environment.schedule, [this] { tidy(); }};
};

}  // namespace redlock::detail
