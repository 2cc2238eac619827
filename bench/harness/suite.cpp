#include "suite.hpp"

#include <benchmark/benchmark.h>

#include <exception>
#include <iostream>

#include "table.hpp"

namespace bench {
namespace {

/// Each case prints its own lines of the table, which say more than a time per iteration.
class SilentReporter final : public benchmark::BenchmarkReporter {
public:
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

void add_counters(const Figure& figure, benchmark::UserCounters& counters) {
    counters[figure.name + ": ours"] = figure.ours;
    if (figure.baseline && figure.ratio) {
        counters[figure.name + ": baseline"] = *figure.baseline;
        counters[figure.name + ": ratio"] = *figure.ratio;
    }
    if (figure.target) {
        counters[figure.name + ": target"] = figure.target->limit;
        counters[figure.name + ": met"] = figure.met() ? 1 : 0;
    }
}

void run_case(const Case& chosen, Lab& lab, Table& table, benchmark::State& state) {
    while (state.KeepRunning()) {
        try {
            const Figures figures = chosen.run(lab);
            table.add(chosen.name, figures);
            for (const Figure& figure : figures) {
                add_counters(figure, state.counters);
            }
        } catch (const std::exception& error) {
            table.add_failure(chosen.name, error.what());
            state.SkipWithError(error.what());
        }
    }
}

}  // namespace

bool run_suite(const Suite& suite, Lab& lab) {
    Table table{std::cout};
    for (const Case& each : suite) {
        const auto run = [&](benchmark::State& state) { run_case(each, lab, table, state); };
        // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it.
        benchmark::RegisterBenchmark(each.name.c_str(), run)->Iterations(1)->Unit(benchmark::kSecond);
    }
    SilentReporter silent;
    const bool any_selected = benchmark::RunSpecifiedBenchmarks(&silent) > 0;
    table.finish();
    return any_selected && !table.has_failures();
}

}  // namespace bench
