#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "figure.hpp"
#include "lab.hpp"
#include "measure.hpp"
#include "suite.hpp"

namespace bench {

struct Goal;

struct Metric {
    enum class Better { higher, lower };

    std::string_view name;
    double Measurement::* value;  ///< Null for `requests`, which are counted in a run of their own.
    Better better;

    /// Asks for this figure in the report.
    Goal operator()(std::optional<Target> target = {}) const;
};

struct Goal {
    Metric metric;
    std::optional<Target> target;
};

inline Goal Metric::operator()(std::optional<Target> target) const { return {*this, target}; }

inline constexpr Metric rate{"locks/s", &Measurement::rate, Metric::Better::higher};
inline constexpr Metric p99_wait{"p99 wait, ms", &Measurement::p99_wait_ms, Metric::Better::lower};
inline constexpr Metric fairness{"fairness", &Measurement::fairness, Metric::Better::higher};
inline constexpr Metric server_cpu{"server us/lock", &Measurement::server_cpu_us, Metric::Better::lower};
inline constexpr Metric client_cpu{"client us/lock", &Measurement::client_cpu_us, Metric::Better::lower};
inline constexpr Metric round_trips{"round trips/lock", &Measurement::round_trips, Metric::Better::lower};
inline constexpr Metric requests{"requests/lock", nullptr, Metric::Better::lower};

/// One of the things that a comparison measures.
struct Side {
    Side(Contender who, Deployment where = Deployment::one_server)
        : contender{std::move(who)}, deployment{where} {}
    Side(Contender who, const Workload& what) : contender{std::move(who)}, workload{what} {}

    Contender contender;
    Deployment deployment = Deployment::one_server;
    std::optional<Workload> workload;  ///< Set only if it differs from the comparison's.
};

/// Becomes the cases NAME/near and NAME/far. A distance without goals gets no case.
struct Comparison {
    std::string name;
    Workload workload{};
    Side ours;
    /// Each figure is compared with whichever of these does best on it. If there are none, the baseline is
    /// the textbook lock, on the same deployment as `ours`.
    std::vector<Side> baselines{};
    std::vector<Goal> near{};
    std::vector<Goal> far{};
};

void add_comparisons(Suite& suite, Length length, const std::vector<Comparison>& comparisons);

/// Measures the sides in turn at any distance, and gives a figure for each of `goals`.
[[nodiscard]] Figures compare(const Comparison& comparison, const std::vector<Goal>& goals, Distance distance,
                              Length length, Lab& lab);

}  // namespace bench
