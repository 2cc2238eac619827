#pragma once

#include <functional>
#include <string>
#include <vector>

#include "figure.hpp"

namespace bench {

class Lab;

struct Case {
    std::string name;
    std::function<Figures(Lab&)> run;  ///< Throws to fail the run.
};

using Suite = std::vector<Case>;

/// Runs the cases that Google Benchmark's flags select, and prints their table.
/// False if none was selected or one failed. A missed target is reported, and is no failure.
[[nodiscard]] bool run_suite(const Suite& suite, Lab& lab);

}  // namespace bench
