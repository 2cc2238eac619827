#include "simulation/world/history.hpp"

#include <algorithm>

namespace simulation {

void History::record(const Host& host, const Process& client, model::Words command) {
    for (const std::string_view word : command) {
        if (!word.starts_with("rlq:") && !word.starts_with("rlp:")) continue;
        Run& run = current(host);
        if (!run.tokens.contains(word)) run.tokens.emplace(word);
        run.clients.insert(&client);
    }
}

void History::inherit(const Host& master, const Host& replica) {
    const Run& former = current(master);
    current(replica).tokens.insert(former.tokens.begin(), former.tokens.end());
    current(replica).clients.insert(former.clients.begin(), former.clients.end());
}

void History::supersede(Time now) {
    for (Run& run : runs_) {
        if (run.written_off) run.superseded = std::min(run.superseded, now);
    }
}

bool History::is_written_off(const Host& host) const {
    return std::ranges::any_of(
        runs_, [&](const Run& run) { return run.host == &host && !run.ended && run.written_off; });
}

bool History::forgot(std::string_view token) const {
    return std::ranges::any_of(runs_,
                               [&](const Run& run) { return run.written_off && run.tokens.contains(token); });
}

std::optional<Time> History::forgot_at(std::string_view token, const Host& host) const {
    std::optional<Time> last;
    for (const Run& run : runs_) {
        if (run.host == &host && run.written_off && run.tokens.contains(token)) last = run.superseded;
    }
    return last;
}

std::size_t History::forgot_unseen(std::string_view token, const Process& client) const {
    return static_cast<std::size_t>(std::count_if(runs_.begin(), runs_.end(), [&](const Run& run) {
        return run.written_off && run.tokens.contains(token) && !run.clients.contains(&client);
    }));
}

History::Run& History::current(const Host& host) {
    for (Run& run : runs_) {
        if (run.host == &host && !run.ended) return run;
    }
    return runs_.emplace_back(Run{&host});
}

}  // namespace simulation
