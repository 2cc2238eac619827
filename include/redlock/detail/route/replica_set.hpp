// The first half of the rule in confirmer.hpp: whether every replica that could take over has a write.
// These are pure decisions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <redlock/detail/base/time.hpp>
#include <redlock/detail/route/replication.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::detail {

/// How long a server or a report is remembered after the deployment has stopped mentioning it.
inline constexpr Millis memory_span{60'000};

[[nodiscard]] inline bool lists(const std::vector<std::string>& names, std::string_view name) {
    return std::ranges::find(names, name) != names.end();
}

/// The replicas that a deployment knows for one master, whether or not they are attached to it.
struct Roster {
    std::vector<std::string> promotable{};
    std::vector<std::string> barred{};  ///< The deployment never promotes these.
    std::size_t unnamed = 0;            ///< It could promote these too, but does not say who they are.
    bool complete = false;              ///< If the lists are empty, then there really is no replica.
};

/// Who lacks a write.
struct Shortfall {
    std::size_t acknowledged = 0;        ///< How many replicas have it.
    std::vector<std::string> missing{};  ///< Those without it, of the ones that were ever seen attached.
};

enum class Coverage {
    full,     ///< Every replica that could take over has the write.
    pending,  ///< A replica that is keeping up was not waited for, so WAIT is needed again.
    partial,  ///< Those that are keeping up have it, and others may lack it.
};

/// The replicas that this client has seen attached to one master.
class ReplicaSet {
public:
    /// Starts on a new connection, whose server may count its offsets afresh.
    void start(const Replication& replication, Instant now) {
        for (Replica& replica : replicas_) replica.online = replica.lagging = false;
        identified_ = true;
        see(replication, now);
    }

    /// The server withholds INFO, so its replicas can only be counted.
    void start_without_identities() noexcept {
        replicas_.clear();
        identified_ = has_backlog_ = false;
    }

    [[nodiscard]] bool identified() const noexcept { return identified_; }

    /// False only if there is certainly no replica to take over.
    [[nodiscard]] bool may_exist(const Roster& roster) const noexcept {
        return !replicas_.empty() || !roster.promotable.empty() || roster.unnamed > 0 || may_hide_one(roster);
    }

    /// How many acknowledgements the next WAIT is to ask for.
    [[nodiscard]] std::size_t awaited(const Roster& roster, Instant now) const {
        if (!identified_) {
            return now < recount_at_ ? acknowledged_ : roster.promotable.size() + roster.unnamed;
        }
        // WAIT takes anybody's acknowledgement, so it must outlast those that came first the last time.
        return count_if([&](const Replica& replica) {
            return keeps_up(replica, roster) || (pending_ && replica.acknowledged);
        });
    }

    /// Takes the answer to a WAIT for `asked` replicas, and the INFO that followed it.
    [[nodiscard]] Coverage judge(std::size_t asked, std::size_t acknowledged, const Replication& replication,
                                 const Roster& roster, Instant now) {
        // One that has just left may have been counted. Of the rest, those furthest ahead were.
        acknowledged_ = acknowledged - std::min(acknowledged, see(replication, now));
        std::size_t rank = 0;
        for (const AttachedReplica& attached : replication.attached) {
            if (attached.online) find(attached.name).acknowledged = rank++ < acknowledged_;
        }
        pending_ = false;
        for (Replica& replica : replicas_) {
            if (replica.acknowledged) replica.lagging = false;
            if (replica.acknowledged || !keeps_up(replica, roster)) continue;
            if (acknowledged >= asked) {
                pending_ = true;
            } else {
                replica.lagging = true;
                replica.catch_up_to = replication.offset;
                replica.retry_at = now + lag_pause;
            }
        }
        if (pending_) return Coverage::pending;
        return all_acknowledged(roster) ? Coverage::full : Coverage::partial;
    }

    /// The same without INFO. A count never shows that the right replicas have the write.
    [[nodiscard]] Coverage judge(std::size_t asked, std::size_t acknowledged, Instant now) noexcept {
        acknowledged_ = acknowledged;
        if (acknowledged < asked) recount_at_ = now + 2 * lag_pause;
        return Coverage::partial;
    }

    /// As of the last judgement. Replication is ordered, so that speaks for all earlier writes too.
    [[nodiscard]] Shortfall shortfall() const {
        Shortfall shortfall{.acknowledged = acknowledged_};
        for (const Replica& replica : replicas_) {
            if (!replica.acknowledged) shortfall.missing.push_back(replica.name);
        }
        return shortfall;
    }

    /// For when witnesses have just vouched for the master: a replica that left long ago has not taken over.
    /// If it still could, a complete roster names it. Without one, witnesses are needed from then on.
    void forget_departed(Instant now) {
        const auto is_gone = [now](const Replica& replica) { return now > replica.seen_at + memory_span; };
        if (std::erase_if(replicas_, is_gone) > 0) has_forgotten_ = true;
    }

private:
    struct Replica {
        std::string name;
        Instant seen_at{};
        bool online = false;
        bool acknowledged = false;
        /// It let a WAIT time out, and is not waited for until it has `catch_up_to` and it is `retry_at`.
        bool lagging = false;
        long long catch_up_to = 0;
        Instant retry_at{};
    };

    static constexpr Millis lag_pause{1000};

    /// Returns how many replicas have gone off line since the last look.
    std::size_t see(const Replication& replication, Instant now) {
        has_backlog_ = replication.has_backlog;
        for (const AttachedReplica& attached : replication.attached) find(attached.name);
        std::size_t departed = 0;
        for (Replica& replica : replicas_) {
            const auto attached = std::ranges::find_if(
                replication.attached, [&](const AttachedReplica& each) { return each.name == replica.name; });
            const bool present = attached != replication.attached.end();
            const bool online = present && attached->online;
            if (replica.online && !online) ++departed;
            if (present) replica.seen_at = now;
            replica.online = online;
            replica.acknowledged = false;
            if (!online || (attached->offset >= replica.catch_up_to && now >= replica.retry_at)) {
                replica.lagging = false;
            }
        }
        return departed;
    }

    /// Adds the replica if it is new.
    Replica& find(const std::string& name) {
        for (Replica& replica : replicas_) {
            if (replica.name == name) return replica;
        }
        return replicas_.emplace_back(Replica{.name = name});
    }

    template <class Predicate>
    [[nodiscard]] std::size_t count_if(Predicate predicate) const {
        return static_cast<std::size_t>(std::count_if(replicas_.begin(), replicas_.end(), predicate));
    }

    /// A bar can be lifted just before a failover, so it is trusted only while the replica stays attached.
    [[nodiscard]] static bool could_take_over(const Replica& replica, const Roster& roster) {
        return !replica.online || !lists(roster.barred, replica.name);
    }

    [[nodiscard]] static bool keeps_up(const Replica& replica, const Roster& roster) {
        return replica.online && !replica.lagging && could_take_over(replica, roster);
    }

    /// A backlog shows that there was a replica, which may have left to be promoted.
    [[nodiscard]] bool may_hide_one(const Roster& roster) const noexcept {
        return !roster.complete && (has_backlog_ || !identified_);
    }

    [[nodiscard]] bool all_acknowledged(const Roster& roster) const {
        if (has_forgotten_ && !roster.complete) return false;
        std::size_t of_roster = 0;
        std::size_t in_all = 0;
        for (const Replica& replica : replicas_) {
            if (!could_take_over(replica, roster)) continue;
            if (!replica.acknowledged) return false;
            ++in_all;
            if (lists(roster.promotable, replica.name)) ++of_roster;
        }
        return of_roster == roster.promotable.size() && roster.unnamed == 0 &&
               (in_all > 0 || !may_hide_one(roster));
    }

    std::vector<Replica> replicas_;
    bool identified_ = false;
    bool has_backlog_ = false;
    bool has_forgotten_ = false;
    bool pending_ = false;
    std::size_t acknowledged_ = 0;
    Instant recount_at_{};
};

}  // namespace redlock::detail
