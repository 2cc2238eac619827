#include "chaos/audit.hpp"

#include <algorithm>
#include <sstream>

namespace chaos {
namespace {

using HoldList = std::vector<const Hold*>;

std::string describe(const Hold& hold) {
    const auto microseconds = [](Time time) { return time.time_since_epoch() / 1us; };
    std::ostringstream text;
    text << "\n  " << move_names.at(static_cast<std::size_t>(hold.move.load())) << " of worker "
         << hold.thread / threads_per_worker << " from " << microseconds(hold.began) << " to "
         << microseconds(hold.valid_until) << " us, fence " << hold.fence;
    return text.str();
}

void accuse(Findings& findings, Check check, const char* what, std::size_t name, const HoldList& holds) {
    if (findings.contains(check)) return;
    std::string evidence = std::string{what} + " on " + names.at(name) + ':';
    for (const Hold* hold : holds) evidence += describe(*hold);
    findings.emplace(check, evidence);
}

/// The holds on `name` that reached `step`, sorted by when they did.
HoldList in_order_of(std::atomic<Time> Hold::* step, std::span<const Hold> holds, std::size_t name) {
    HoldList found;
    for (const Hold& hold : holds) {
        if (hold.valid() && hold.covers(name) && (hold.*step).load() != Time{}) found.push_back(&hold);
    }
    std::ranges::sort(found, {}, [step](const Hold* hold) { return (hold->*step).load(); });
    return found;
}

void judge_company(const HoldList& together, std::size_t name, Findings& findings) {
    const auto writers = std::ranges::count_if(together, &Hold::exclusive);
    if (writers > 1) accuse(findings, Check::two_holders, "two holders", name, together);
    if (writers > 0 && writers < std::ssize(together)) {
        accuse(findings, Check::reader_with_writer, "a reader with a writer", name, together);
    }
    if (name == semaphore_name && together.size() > permits) {
        accuse(findings, Check::too_many_permits, "too many permits", name, together);
    }
}

bool may_lose_write(const Hold& hold, const Losses& losses) {
    if (!losses.wipes.empty() && hold.began.load() <= losses.wipes.back().until) return true;
    return std::ranges::any_of(losses.rollbacks, [&](const Rollback& rollback) {
        return hold.covers(rollback.name) && rollback.from < hold.write_ended.load() &&
               hold.write_began.load() < rollback.until;
    });
}

}  // namespace

void audit_overlaps(std::span<const Hold> holds, const std::vector<Wipe>& wipes, Findings& findings) {
    for (std::size_t name = 0; name < names.size(); ++name) {
        HoldList together;
        for (const Hold* hold : in_order_of(&Hold::began, holds, name)) {
            const Time now = hold->began;
            std::erase_if(together, [now](const Hold* other) { return other->valid_until.load() < now; });
            together.push_back(hold);
            const auto excuses = [now](const Wipe& wipe) {
                return wipe.from < now && now < wipe.until + ttl;
            };
            if (std::ranges::none_of(wipes, excuses)) judge_company(together, name, findings);
        }
    }
}

void audit_fences(std::span<const Hold> holds, Findings& findings) {
    for (std::size_t name = 0; name < names.size(); ++name) {
        if (name == semaphore_name) continue;
        const HoldList fenced = in_order_of(&Hold::fenced, holds, name);
        auto known = fenced.begin();
        const Hold* highest = nullptr;
        for (const Hold* hold : in_order_of(&Hold::began, holds, name)) {
            if (hold->fenced.load() == Time{}) continue;
            for (; known != fenced.end() && (*known)->fenced.load() < hold->began.load(); ++known) {
                if (highest == nullptr || (*known)->fence > highest->fence) highest = *known;
            }
            if (highest != nullptr && hold->fence <= highest->fence) {
                accuse(findings, Check::fence_fell, "a fence did not rise", name, {highest, hold});
            }
        }
    }
}

std::size_t audit_journal(std::span<const Hold> holds, std::size_t name,
                          const std::vector<std::size_t>& journal, const Losses& losses, Findings& findings) {
    std::vector<bool> present(holds.size());
    const Hold* previous = nullptr;
    for (const std::size_t id : journal) {
        const bool repeated = present.at(id);
        present[id] = true;
        const Hold& hold = holds[id];
        if (repeated) accuse(findings, Check::write_doubled, "a write ran twice", name, {&hold});
        if (hold.write != Write::done && hold.write != Write::unknown) {
            accuse(findings, Check::write_disowned, "a write that was refused ran", name, {&hold});
        }
        if (previous != nullptr && hold.began.load() < previous->began.load()) {
            accuse(findings, Check::write_late, "a write ran after a later holder's", name,
                   {previous, &hold});
        }
        previous = &hold;
    }
    std::size_t excused = 0;
    for (std::size_t id = 0; id < holds.size(); ++id) {
        const Hold& hold = holds[id];
        if (!hold.covers(name) || hold.write != Write::done || present[id]) continue;
        if (may_lose_write(hold, losses)) {
            ++excused;
        } else {
            accuse(findings, Check::write_lost, "a confirmed write is missing", name, {&hold});
        }
    }
    return excused;
}

}  // namespace chaos
