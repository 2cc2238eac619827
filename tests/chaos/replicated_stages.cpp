// Sentinel and Cluster. Clients learn the servers' real addresses, so there is no proxy. Every fault ends
// with the replicas in step again, so a failover always finds a healthy one.

#include "chaos/stage.hpp"
#include "support/cluster.hpp"
#include "support/sentinel_group.hpp"

namespace chaos {
namespace {

/// Well above the longest stop, so that only the faults that mean to cause a failover do.
constexpr std::chrono::milliseconds failure_timeout = 2s;

template <class Group>
void revive(Group& group, support::Server& dead, const Meanwhile& meanwhile) {
    meanwhile();
    dead.restart();
    group.settle();
}

class SentinelStage final : public Stage {
public:
    Destination destination() override { return {{group_.url()}}; }

    std::vector<Fault> faults() override {
        std::vector<Fault> all = server_faults(*this);
        all.push_back({"planned failover", [this](Dice&, const Meanwhile& meanwhile) {
                           group_.fail_over();
                           meanwhile();  // There are two masters now.
                           group_.settle();
                       }});
        all.push_back({"master killed", [this](Dice&, const Meanwhile& meanwhile) {
                           revive(group_, group_.crash_master(), meanwhile);
                       }});
        all.push_back({"replica killed", [this](Dice&, const Meanwhile& meanwhile) {
                           support::Server& replica = group_.replica();
                           replica.kill();
                           revive(group_, replica, meanwhile);
                       }});
        all.push_back({"sentinel stopped", [this](Dice& dice, const Meanwhile& meanwhile) {
                           support::Server& sentinel = group_.sentinels()[dice.below(3)];
                           sentinel.freeze();
                           meanwhile();
                           sentinel.thaw();
                       }});
        return all;
    }

    std::vector<support::Server*> servers() override { return group_.nodes().responsive(); }
    support::Server& master_of(std::size_t) override { return group_.master(); }

private:
    support::SentinelGroup group_{{.down_after = failure_timeout}};
};

class ClusterStage final : public Stage {
public:
    Destination destination() override { return {{cluster_.url()}}; }

    std::vector<Fault> faults() override {
        std::vector<Fault> all = server_faults(*this);
        all.push_back({"planned failover",
                       [this](Dice& dice, const Meanwhile&) { cluster_.fail_over(any_name(dice)); }});
        all.push_back({"master killed", [this](Dice& dice, const Meanwhile& meanwhile) {
                           revive(cluster_, cluster_.crash_master(any_name(dice)), meanwhile);
                       }});
        all.push_back({"replica killed", [this](Dice& dice, const Meanwhile& meanwhile) {
                           support::Server& replica = cluster_.replica_of(any_name(dice));
                           replica.kill();
                           revive(cluster_, replica, meanwhile);
                       }});
        all.push_back({"slot resharded", [this](Dice& dice, const Meanwhile& meanwhile) {
                           const std::string name = any_name(dice);
                           cluster_.begin_migration(name);
                           meanwhile();
                           cluster_.move_keys(name);
                           meanwhile();
                           cluster_.finish_migration(name);
                       }});
        return all;
    }

    std::vector<support::Server*> servers() override { return cluster_.nodes().responsive(); }
    support::Server& master_of(std::size_t name) override { return cluster_.master_of(names.at(name)); }

private:
    static std::string any_name(Dice& dice) { return names.at(dice.below(names.size())); }

    support::Cluster cluster_{{.replicas = true, .node_timeout = failure_timeout}};
};

}  // namespace

std::unique_ptr<Stage> sentinel() { return std::make_unique<SentinelStage>(); }

std::unique_ptr<Stage> cluster() { return std::make_unique<ClusterStage>(); }

}  // namespace chaos
