#include "comparison.hpp"

#include <algorithm>
#include <cstddef>

#include "textbook.hpp"

namespace bench {
namespace {

using Series = std::vector<Measurement>;

std::vector<Side> baselines_of(const Comparison& comparison) {
    std::vector<Side> baselines = comparison.baselines;
    if (baselines.empty()) {
        for (const auto pause : retry_pauses) {
            baselines.emplace_back(textbook_lock(pause), comparison.ours.deployment);
        }
        if (comparison.workload.names == Names::own) {
            return {baselines.front()};  // Nobody retries, so the policies are all the same.
        }
    }
    return baselines;
}

const Series& best(const std::vector<Series>& candidates, const Metric& metric) {
    const auto score = [&](const Series& series) {
        return median(column(series, metric.value)) * (metric.better == Metric::Better::higher ? 1 : -1);
    };
    return *std::ranges::max_element(
        candidates, [&](const Series& left, const Series& right) { return score(left) < score(right); });
}

}  // namespace

Figures compare(const Comparison& comparison, const std::vector<Goal>& goals, Distance distance,
                Length length, Lab& lab) {
    const auto trial = [&](const Side& side) {
        return Trial{side.contender, side.workload.value_or(comparison.workload),
                     lab.site(side.deployment, distance), lab.run_length(length)};
    };

    const std::vector<Side> baselines = baselines_of(comparison);
    std::vector<Series> theirs(baselines.size());
    Series ours;
    for (int pair = 0; pair < pairs; ++pair) {
        for (std::size_t index = 0; index < baselines.size(); ++index) {
            theirs[index].push_back(measure(trial(baselines[index])));
        }
        ours.push_back(measure(trial(comparison.ours)));
    }

    Figures figures;
    for (const auto& [metric, target] : goals) {
        const std::string name{metric.name};
        figures.push_back(metric.value == nullptr
                              ? Figure{name, count_requests(trial(comparison.ours)), target}
                              : paired_figure(name, column(ours, metric.value),
                                              column(best(theirs, metric), metric.value), target));
    }
    return figures;
}

void add_comparisons(Suite& suite, Length length, const std::vector<Comparison>& comparisons) {
    for (const Comparison& comparison : comparisons) {
        const auto add = [&](const char* suffix, Distance distance, const std::vector<Goal>& goals) {
            if (goals.empty()) return;
            suite.push_back({comparison.name + suffix,
                             [=](Lab& lab) { return compare(comparison, goals, distance, length, lab); }});
        };
        add("/near", near, comparison.near);
        add("/far", far, comparison.far);
    }
}

}  // namespace bench
