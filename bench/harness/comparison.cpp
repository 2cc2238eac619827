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

std::vector<double> values(const Series& series, const Metric& metric) {
    std::vector<double> result;
    for (const Measurement& measurement : series) {
        result.push_back(measurement.*metric.value);
    }
    return result;
}

const Series& best(const std::vector<Series>& candidates, const Metric& metric) {
    const auto score = [&](const Series& series) {
        return median(values(series, metric)) * (metric.better == Metric::Better::higher ? 1 : -1);
    };
    return *std::max_element(
        candidates.begin(), candidates.end(),
        [&](const Series& left, const Series& right) { return score(left) < score(right); });
}

Figures compare(const Comparison& comparison, Distance distance, Length length, Lab& lab) {
    const auto trial = [&](const Side& side) {
        return Trial{side.contender, side.workload.value_or(comparison.workload),
                     lab.site(side.deployment, distance),
                     lab.run_length() / (length == Length::brief ? 3 : 1)};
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
    for (const auto& [metric, target] : distance == Distance::near ? comparison.near : comparison.far) {
        const std::string name{metric.name};
        figures.push_back(
            metric.value == nullptr
                ? Figure{name, count_requests(trial(comparison.ours)), target}
                : paired_figure(name, values(ours, metric), values(best(theirs, metric), metric), target));
    }
    return figures;
}

}  // namespace

void add_comparisons(Suite& suite, Length length, const std::vector<Comparison>& comparisons) {
    for (const Comparison& comparison : comparisons) {
        const auto add = [&](const char* suffix, Distance distance) {
            suite.push_back({comparison.name + suffix,
                             [=](Lab& lab) { return compare(comparison, distance, length, lab); }});
        };
        if (!comparison.near.empty()) {
            add("/near", Distance::near);
        }
        if (!comparison.far.empty()) {
            add("/far", Distance::far);
        }
    }
}

}  // namespace bench
