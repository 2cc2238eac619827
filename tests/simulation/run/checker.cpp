#include "simulation/run/checker.hpp"

#include <algorithm>
#include <sstream>

namespace simulation {
namespace {

using std::chrono::milliseconds;

bool share_a_name(const Lock& one, const Lock& other) {
    return std::find_first_of(one.names.begin(), one.names.end(), other.names.begin(), other.names.end()) !=
           one.names.end();
}

bool exclude_each_other(const Lock& one, const Lock& other) {
    return (one.access == Access::exclusive || other.access == Access::exclusive) && share_a_name(one, other);
}

const model::Entry* find_key(Host& host, std::string_view key) {
    return host.server() == nullptr ? nullptr : host.server()->keys().peek(key, host.wall_time());
}

/// When, by the host's clock, the token stops holding the name there. Zero if it does not hold it now.
Duration hold_ends(Host& host, std::string_view name, std::string_view token) {
    const model::Entry* const entry = find_key(host, name);
    if (entry == nullptr) return {};
    if (!entry->expiry) throw Violation{"the key " + std::string{name} + " has no expiry"};
    const Duration key_ends = *entry->expiry + 1ms;
    if (const auto* const owner = std::get_if<std::string>(&entry->value)) {
        return *owner == token ? key_ends : 0ns;
    }
    for (const auto& [deadline, sharer] : std::get<model::SortedSet>(entry->value)) {
        if (sharer == token) {
            return std::min<Duration>(key_ends, milliseconds{static_cast<long long>(deadline)});
        }
    }
    return {};
}

}  // namespace

Checker::Checker(const Scheduler& scheduler, Deployment& deployment)
    : scheduler_{scheduler}, deployment_{deployment} {
    deployment.on_command = [this](const Connection& from) {
        check_rate(from);
        for (GuardedWrite& write : writes_) check_write(write);
    };
}

Tenure& Checker::granted(std::string holder, const Client& client, const Lock& lock, const Lease& lease) {
    Tenure& tenure = tenures_.emplace_back(Tenure{std::move(holder), client, lock, lease, scheduler_.now()});
    open_.push_back(&tenure);
    check();
    return tenure;
}

void Checker::fenced(Tenure& tenure, long long fence, Time asked) {
    if (tenure.fence != 0 && fence != tenure.fence) {
        throw Violation{tenure.holder + " got two different fences"};
    }
    if (std::exchange(tenure.fence, fence) != 0) return;
    tenure.fence_asked = asked;
    tenure.fence_received = scheduler_.now();
    bool is_earlier = true;
    for (const Tenure& other : tenures_) {
        is_earlier = is_earlier && &other != &tenure;
        if (&other == &tenure || other.fence == 0 || !exclude_each_other(tenure.lock, other.lock)) continue;
        is_earlier ? check_fences(other, tenure) : check_fences(tenure, other);
    }
}

GuardedWrite& Checker::begin_write(const Tenure& tenure) {
    return writes_.emplace_back(GuardedWrite{tenure, "data:" + std::to_string(writes_.size() + 1)});
}

void Checker::end_write(GuardedWrite& write, const Outcome& outcome) {
    write.is_ruled_out =
        outcome.kind == Outcome::Kind::error && outcome.code != redlock::Errc::outcome_unknown;
    check_write(write);
    if (outcome.kind != Outcome::Kind::yes) return;
    if (!write.has_run || outcome.number != 1) {
        throw Violation{"the write to " + write.key + " has a wrong reply"};
    }
    const auto copies = std::count_if(deployment_.hosts().begin(), deployment_.hosts().end(),
                                      [&](Host& host) { return find_key(host, write.key) != nullptr; });
    if (std::cmp_less(copies, deployment_.copies_promised()) && !is_forgotten(write.tenure)) {
        throw Violation{"the write to " + write.key + " was confirmed, but too few servers have it"};
    }
}

void Checker::ending(const Tenure& tenure) {
    check();
    std::erase(open_, &tenure);
}

void Checker::check() {
    std::erase_if(open_, [](const Tenure* tenure) { return !tenure->client.alive(); });
    for (const Tenure* const tenure : open_) {
        if (!is_valid(*tenure)) {
            check_signal(*tenure);
            continue;
        }
        check_rivals(*tenure);
        check_keys(*tenure);
    }
}

bool Checker::is_valid(const Tenure& tenure) {
    return tenure.client.now() < tenure.lease.end().value_or(0ns);
}

bool Checker::is_forgotten(const Tenure& tenure) const {
    const auto& tokens = tenure.lease.tokens();
    return std::ranges::any_of(tokens,
                               [this](const auto& token) { return deployment_.history().forgot(token); });
}

// The pause covers one TTL, and only a client that knew the server that has forgotten the lease can pause. On
// a quorum, it takes a majority of such servers.
bool Checker::is_out_of_reach(const Tenure& holder, const Tenure& rival) const {
    const auto& tokens = holder.lease.tokens();
    const std::size_t majority = deployment_.addresses().size() / 2 + 1;
    return (holder.outlasts_ttl && is_forgotten(holder)) ||
           std::ranges::any_of(tokens, [&](const auto& token) {
               return deployment_.history().forgot_unseen(token, rival.client) >= majority;
           });
}

// check_keys() has shown that the key lasts until the lease's end, so a signal by then comes before the
// expiry.
void Checker::check_signal(const Tenure& tenure) const {
    if (tenure.lease.signalled()) return;
    const std::optional<Duration> end = tenure.lease.end();
    const Time due =
        end ? std::max({tenure.client.clock().time_of(*end), tenure.client.resumes(), tenure.granted}) : -1s;
    if (scheduler_.now() > due + 2 * Process::catching_up) {
        throw Violation{"the lease of " + tenure.holder + " has ended, and lost() has not fired"};
    }
}

void Checker::check_keys(const Tenure& tenure) const {
    const History& history = deployment_.history();
    const Time end = tenure.client.clock().time_of(tenure.lease.end().value());
    for (std::size_t index = 0; index < tenure.lock.names.size(); ++index) {
        const std::string& name = tenure.lock.names[index];
        const std::string& token = tenure.lease.tokens().at(index);
        std::size_t copies = 0;
        for (Host& host : deployment_.hosts()) {
            if (hold_ends(host, name, token) > host.clock().reading(end) && !history.is_written_off(host)) {
                ++copies;
            } else if (const std::optional<Time> forgotten = history.forgot_at(token, host)) {
                // What a server has forgotten is protected only by the rivals' pause, on the fastest clock.
                const Duration pause =
                    DriftingClock{.drift = greatest_drift}.time_of(tenure.lock.options.ttl);
                if (tenure.outlasts_ttl || end <= *forgotten + pause) ++copies;
            }
        }
        if (copies >= deployment_.copies_promised()) continue;
        std::ostringstream text;
        text << tenure.holder << " counts on " << name << " until " << in_millis(end) << ", but only "
             << copies << " servers keep " << token << " for so long";
        throw Violation{text.str()};
    }
}

void Checker::check_rivals(const Tenure& tenure) {
    int sharers = 1;
    for (const Tenure* const other : open_) {
        const bool both_permits =
            tenure.lock.access == Access::permit && share_a_name(tenure.lock, other->lock);
        if (other == &tenure || !(both_permits || exclude_each_other(tenure.lock, other->lock)) ||
            !is_valid(*other)) {
            continue;
        }
        if (is_out_of_reach(tenure, *other) || is_out_of_reach(*other, tenure)) {
            saw_excused_overlap_ = saw_excused_overlap_ || !both_permits;
        } else if (!both_permits) {
            throw Violation{tenure.holder + " and " + other->holder + " hold one lock at once"};
        } else if (++sharers > tenure.lock.permits) {
            throw Violation{tenure.holder + " holds one of too many permits"};
        }
    }
}

// Once a counter is lost, fences follow the servers' clocks.
void Checker::check_fences(const Tenure& earlier, const Tenure& later) const {
    if (earlier.fence < later.fence) return;
    const bool clocks_tell = later.fence_asked - earlier.fence_received > deployment_.skew();
    if (!clocks_tell && (is_forgotten(earlier) || is_forgotten(later))) return;
    throw Violation{later.holder + " got the fence " + std::to_string(later.fence) + " after " +
                    earlier.holder + " got " + std::to_string(earlier.fence)};
}

// A few workers have no need of so many commands, so this is a retry or a poll that does not pause.
void Checker::check_rate(const Connection& connection) {
    constexpr Duration period = 200ms;
    constexpr int most_commands = 1000;
    auto& [began, commands] = rates_[connection.id()];
    if (scheduler_.now() > began + period) std::tie(began, commands) = std::pair{scheduler_.now(), 0};
    if (++commands > most_commands) {
        throw Violation{connection.process(End::client).name() + " floods a server"};
    }
}

void Checker::check_write(GuardedWrite& write) const {
    const bool had_run = write.has_run;
    for (Host& host : deployment_.hosts()) {
        const model::Entry* const entry = find_key(host, write.key);
        if (entry == nullptr) continue;
        write.has_run = true;
        if (std::get<std::string>(entry->value) != "1") {
            throw Violation{"the write to " + write.key + " ran twice"};
        }
    }
    if (write.has_run && write.is_ruled_out) {
        throw Violation{"the write to " + write.key + " ran, though it was said not to"};
    }
    if (write.has_run == had_run || is_forgotten(write.tenure)) return;
    for (const Tenure* const other : open_) {
        if (other == &write.tenure || !exclude_each_other(write.tenure.lock, other->lock)) continue;
        if (!is_valid(*other) || is_forgotten(*other)) continue;
        throw Violation{"the write of " + write.tenure.holder + " ran while " + other->holder +
                        " held the lock"};
    }
}

}  // namespace simulation
