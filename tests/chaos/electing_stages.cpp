// Sentinel and Cluster, which replace a master by themselves once it has been silent for their timeout.

#include <algorithm>
#include <thread>

#include "chaos/replicated_stage.hpp"
#include "support/cluster.hpp"
#include "support/sentinel_group.hpp"

namespace chaos {
namespace {

class ElectingStage : public ReplicatedStage {
public:
    std::vector<Fault> faults() override {
        std::vector<Fault> all = ReplicatedStage::faults();
        const auto add = [&](const char* name, const std::function<void(Partition&, const Meanwhile&)>& cut) {
            all.push_back({name, std::bind_front(&ElectingStage::outlast_timeout, this, cut), Kind::slow});
        };
        add("partition past the timeout", [](Partition& partition, const Meanwhile& meanwhile) {
            const Hosts side = partition.random_side();
            partition.cut_in_stages(side, partition.random_direction(), meanwhile);
        });
        add("paths cut at random past the timeout", [](Partition& partition, const Meanwhile& meanwhile) {
            partition.cut_at_random();
            meanwhile();
            partition.cut_at_random();
        });
        return all;
    }

protected:
    ElectingStage(Timeouts timeouts, std::chrono::milliseconds by_default)
        : timeout_{timeouts == Timeouts::least ? 5s : by_default} {}

    [[nodiscard]] std::chrono::milliseconds timeout() const { return timeout_; }

    [[nodiscard]] Destination destination_at(const std::string& url) {
        return {.urls = {url}, .network = &network(), .long_ttl = timeout_ + 5s};
    }

private:
    Time replace_master(const std::vector<support::Server*>& heirs) override {
        const auto promoted = [](const support::Server* heir) { return support::is_master(*heir); };
        support::await(
            "a failover", [&] { return std::ranges::any_of(heirs, promoted); },
            support::patience + 3 * timeout_);
        note("  a replica was promoted");
        return Clock::now();
    }

    [[nodiscard]] NewClients new_clients_in_takeover() const override { return NewClients::allowed; }

    /// The cuts may bring no failover, or several, and may heal in the middle of one.
    void outlast_timeout(const std::function<void(Partition&, const Meanwhile&)>& cut, Dice& dice,
                         const Meanwhile& meanwhile) {
        const Checkpoint start = checkpoint();
        {
            Partition partition{*this, network(), dice};
            cut(partition, meanwhile);
            std::this_thread::sleep_for(timeout_ + dice.up_to(4s));
        }
        const Time healed = Clock::now();
        std::this_thread::sleep_for(2s);  // For a failover that has begun to show.
        recover_from(start, healed);
    }

    std::chrono::milliseconds timeout_;
};

class SentinelStage final : public ElectingStage {
public:
    /// Sentinels whose votes split try again after twice the failover timeout, which is six minutes by
    /// default.
    explicit SentinelStage(Timeouts timeouts)
        : ElectingStage{timeouts, 30s},
          group_{{.down_after = timeout(),
                  .extra = node_arguments(timeouts),
                  .network = &network(),
                  .failover_timeout = timeouts == Timeouts::least ? 4s : 15s,
                  .info_period = timeouts == Timeouts::least ? 500ms : 10s}} {}

    Destination destination() override { return destination_at(group_.url()); }

    std::vector<Fault> faults() override {
        std::vector<Fault> all = ElectingStage::faults();
        all.push_back({"sentinel stopped", [this](Dice& dice, const Meanwhile& meanwhile) {
                           support::Server& sentinel = group_.sentinels()[dice.below(3)];
                           sentinel.freeze();
                           meanwhile();
                           sentinel.thaw();
                       }});
        return all;
    }

private:
    support::Replicated& group() override { return group_; }

    support::SentinelGroup group_;
};

class ClusterStage final : public ElectingStage {
public:
    explicit ClusterStage(Timeouts timeouts)
        : ElectingStage{timeouts, 15s},
          cluster_{{.replicas = true,
                    .node_timeout = timeout(),
                    .extra = node_arguments(timeouts),
                    .network = &network()}} {}

    Destination destination() override { return destination_at(cluster_.url_of_all()); }

    std::vector<Fault> faults() override {
        std::vector<Fault> all = ElectingStage::faults();
        all.push_back({"slot resharded", [this](Dice& dice, const Meanwhile& meanwhile) {
                           const std::string name = names.at(dice.below(names.size()));
                           cluster_.begin_migration(name);
                           meanwhile();
                           cluster_.move_keys(name);
                           meanwhile();
                           cluster_.finish_migration(name);
                       }});
        return all;
    }

private:
    support::Replicated& group() override { return cluster_; }

    // For two node timeouts after an election, its winner would take over again with the same votes, under an
    // epoch that the others reject for good. Finding a master failed takes one of the two.
    [[nodiscard]] Clock::duration rest_after_failover() const override { return timeout(); }

    support::Cluster cluster_;
};

}  // namespace

std::unique_ptr<Stage> sentinel(Timeouts timeouts) { return std::make_unique<SentinelStage>(timeouts); }

std::unique_ptr<Stage> cluster(Timeouts timeouts) { return std::make_unique<ClusterStage>(timeouts); }

}  // namespace chaos
