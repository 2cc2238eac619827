#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

/// A bound on a figure: on its ratio to the baseline, or on our own value.
struct Target {
    enum class Subject { ratio, value };
    enum class Bound { at_least, at_most };

    Subject subject;
    Bound bound;
    double limit;
};

constexpr Target ratio_at_least(double limit) {
    return {Target::Subject::ratio, Target::Bound::at_least, limit};
}
constexpr Target ratio_at_most(double limit) {
    return {Target::Subject::ratio, Target::Bound::at_most, limit};
}
constexpr Target at_least(double limit) { return {Target::Subject::value, Target::Bound::at_least, limit}; }
constexpr Target at_most(double limit) { return {Target::Subject::value, Target::Bound::at_most, limit}; }

/// One line of the report.
struct Figure {
    std::string name;  ///< Includes the unit.
    double ours = 0;
    std::optional<Target> target{};
    std::optional<double> baseline{};
    std::optional<double> ratio{};

    /// Requires a target.
    [[nodiscard]] bool met() const {
        const auto [subject, bound, limit] = target.value();
        const double measured = subject == Target::Subject::ratio ? ratio.value() : ours;
        return bound == Target::Bound::at_least ? measured >= limit : measured <= limit;
    }
};

using Figures = std::vector<Figure>;

/// How many times each side of a comparison is measured.
inline constexpr int pairs = 3;

[[nodiscard]] inline double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values.at(values.size() / 2);
}

/// One member of each of `rows`.
template <class Rows, class Row>
[[nodiscard]] std::vector<double> column(const Rows& rows, double Row::* member) {
    std::vector<double> values;
    values.reserve(rows.size());
    for (const Row& row : rows) values.push_back(row.*member);
    return values;
}

/// The figure for values measured in pairs. Its ratio is the median of the pairs' ratios, which cancels slow
/// drift.
[[nodiscard]] inline Figure paired_figure(std::string name, const std::vector<double>& ours,
                                          const std::vector<double>& baseline, std::optional<Target> target) {
    std::vector<double> ratios(ours.size());
    std::ranges::transform(ours, baseline, ratios.begin(), std::divides{});
    return {std::move(name), median(ours), target, median(baseline), median(ratios)};
}

}  // namespace bench
