#include "measure.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "support/child.hpp"
#include "support/eventually.hpp"
#include "support/monitor.hpp"
#include "support/shared.hpp"
#include "usage.hpp"

namespace bench {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

/// The processes of one trial. Once constructed they are connected, warm and at work.
class Crew {
public:
    explicit Crew(const Trial& trial) : trial_{trial} {
        // The processes are killed with their locks, so each crew needs names of its own.
        const std::string prefix = "bench:" + std::to_string(Clock::now().time_since_epoch().count()) + ':';
        for (int index = 0; index < trial.workload.processes; ++index) {
            children_.emplace_back([&] {
                Process process{*board_, trial.workload, trial.site.endpoints, prefix, index};
                trial.contender(process);
            });
        }
        for (unsigned core = 0; trial.workload.busy_cores && core < std::thread::hardware_concurrency();
             ++core) {
            children_.emplace_back([&] {
                while (board_->phase != Board::Phase::over) {
                }
            });
        }
        support::await("the workers to connect", [&] {
            require_all_running();
            return board_->ready_processes == trial.workload.processes;
        });
        board_->phase = Board::Phase::warming_up;
        std::this_thread::sleep_for(trial.length / 10 + trial.workload.extra_warm_up);
        await_rounds(std::min(trial.workload.least_rounds, 1), 0);
    }

    /// Counts acquisitions for the trial's length.
    void work() {
        const Microseconds cpu_before = workers_cpu();
        const std::uint64_t locks_before = locks_so_far();
        board_->phase = Board::Phase::measuring;
        start_ = Clock::now();
        std::this_thread::sleep_for(trial_.length);
        await_rounds(trial_.workload.least_rounds, locks_before);
        cpu_ = workers_cpu() - cpu_before;
        board_->phase = Board::Phase::over;
        end_ = Clock::now();
    }

    /// Kills the workers, since some might wait for ever, and returns their scores.
    [[nodiscard]] std::span<const Board::Score> dismiss() {
        children_.clear();
        if (board_->overlaps > 0) {
            throw std::runtime_error{"holders overlapped " + std::to_string(board_->overlaps) + " times"};
        }
        return std::span{board_->scores}.first(static_cast<std::size_t>(trial_.workload.workers()));
    }

    [[nodiscard]] Clock::time_point start() const { return start_; }
    [[nodiscard]] Clock::time_point end() const { return end_; }
    [[nodiscard]] Microseconds cpu() const { return cpu_; }

    /// The waits that ended during work(). Call it after dismiss().
    [[nodiscard]] Histogram waits() const {
        Histogram all;
        for (const Board::Tally& tally : tallies()) all.add(tally.waits);
        return all;
    }

private:
    [[nodiscard]] std::span<const Board::Tally> tallies() const {
        const int threads = trial_.workload.processes * trial_.workload.threads;
        return std::span{board_->tallies}.first(static_cast<std::size_t>(threads));
    }

    [[nodiscard]] std::uint64_t locks_so_far() const {
        std::uint64_t total = 0;
        for (const Board::Tally& tally : tallies()) total += tally.acquisitions;
        return total;
    }

    void await_rounds(int rounds, std::uint64_t locks_before) {
        support::await("the workers to take their turns", [&] {
            require_all_running();
            return std::cmp_greater_equal(locks_so_far() - locks_before, rounds * trial_.workload.workers());
        });
    }

    [[nodiscard]] Microseconds workers_cpu() const {
        Microseconds total{};
        for (const auto& child :
             std::span{children_}.first(static_cast<std::size_t>(trial_.workload.processes))) {
            total += cpu_time(child.pid());
        }
        return total;
    }

    void require_all_running() {
        if (!std::ranges::all_of(children_, std::mem_fn(&support::Child::running))) {
            throw std::runtime_error{"a worker failed"};
        }
    }

    const Trial& trial_;
    support::Shared<Board> board_;
    std::vector<support::Child> children_;
    Clock::time_point start_;
    Clock::time_point end_;
    Microseconds cpu_{};
};

using Scores = std::span<const Board::Score>;

double acquisitions(Scores scores) {
    double total = 0;
    for (const Board::Score& score : scores) {
        total += score.acquisitions;
    }
    return total;
}

double jain_index(Scores scores) {
    double squares = 0;
    for (const Board::Score& score : scores) {
        squares += std::pow(score.acquisitions, 2);
    }
    return squares == 0 ? 0
                        : std::pow(acquisitions(scores), 2) / (static_cast<double>(scores.size()) * squares);
}

/// Adds the waits that were unfinished at the end, with the length that they had reached. If a worker never
/// got the lock, its one wait is entered as many times as an average worker got the lock. A single sample
/// would not show in a percentile, among the many of the workers that starved it.
Histogram all_waits(const Crew& crew, Scores scores) {
    const auto fair_share =
        static_cast<std::uint32_t>(acquisitions(scores) / static_cast<double>(scores.size())) + 1;
    Histogram waits = crew.waits();
    for (const Board::Score& score : scores) {
        if (score.waiting_since) {
            waits.add(crew.end() - *score.waiting_since, score.acquisitions == 0 ? fair_share : 1);
        }
    }
    return waits;
}

/// Running totals of what a site has done.
struct Effort {
    explicit Effort(const Site& site) {
        for (const support::Server* server : site.servers) {
            server_cpu += cpu_time(server->pid());
        }
        for (const Relay& relay : site.relays) {
            round_trips += static_cast<double>(relay.round_trips());
        }
    }

    Microseconds server_cpu{};
    double round_trips = 0;
};

}  // namespace

Measurement measure(const Trial& trial) {
    Crew crew{trial};
    const Effort before{trial.site};
    crew.work();
    const Effort after{trial.site};
    const Scores scores = crew.dismiss();

    const double count = acquisitions(scores);
    return {
        .rate = count / std::chrono::duration<double>{crew.end() - crew.start()}.count(),
        .p99_wait_ms = all_waits(crew, scores).quantile(0.99).count() / 1000,
        .fairness = jain_index(scores),
        .server_cpu_us = (after.server_cpu - before.server_cpu).count() / count,
        .client_cpu_us = crew.cpu().count() / count,
        .round_trips = (after.round_trips - before.round_trips) / count,
    };
}

double count_requests(const Trial& trial) {
    Crew crew{trial};
    // INFO would not do: it also counts the commands that scripts run.
    support::Monitor monitor{*trial.site.servers.front()};
    crew.work();
    const auto sent = static_cast<double>(monitor.take().size());
    return sent / acquisitions(crew.dismiss());
}

}  // namespace bench
