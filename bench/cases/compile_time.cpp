// The time to compile a file that locks, against one that includes only what the library includes.

#include <chrono>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cases.hpp"
#include "support/janitor.hpp"
#include "support/process.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

constexpr const char* locking_program = R"(#include <mutex>
#include <redlock/mutex.hpp>
int main() {
    redlock::Client redis{"redis://127.0.0.1"};
    redlock::Mutex mutex{redis, "lock"};
    std::lock_guard guard{mutex};
}
)";

/// A program with the #include lines by which `header`, or a header that it reaches, leaves the library.
std::string outside_includes(const fs::path& header) {
    const fs::path root{BENCH_INCLUDE_DIR};
    std::set<fs::path> seen;
    std::set<std::string> lines;
    for (std::vector<fs::path> pending{root / header}; !pending.empty();) {
        const fs::path path = fs::canonical(pending.back());
        pending.pop_back();
        if (!seen.insert(path).second) {
            continue;
        }
        std::ifstream file{path};
        for (std::string line; std::getline(file, line);) {
            if (!line.starts_with("#include ")) {
                continue;
            }
            const std::size_t start = line.find_first_of("<\"") + 1;
            const std::string name = line.substr(start, line.find_first_of(">\"", start) - start);
            if (name.starts_with("redlock/")) {
                pending.push_back(root / name);
            } else if (line.at(start - 1) == '"') {
                pending.push_back(path.parent_path() / name);
            } else {
                lines.insert(line);
            }
        }
    }

    std::string program;
    for (const std::string& line : lines) {
        program += line + '\n';
    }
    return program + "int main() {}\n";
}

double seconds_to_compile(const std::string& program, const std::string& optimisation) {
    const std::string source = support::scratch_directory() + "/program.cpp";
    std::ofstream{source} << program;
    const auto start = std::chrono::steady_clock::now();
    support::run_checked({BENCH_COMPILER, "-std=c++20", optimisation, "-I", BENCH_INCLUDE_DIR, "-I",
                          BENCH_HIREDIS_DIR, "-c", source, "-o", source + ".o"});
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

Figures compare_compile_times(const std::string& optimisation, std::optional<Target> target) {
    const std::string headers_only = outside_includes("redlock/mutex.hpp");
    std::vector<double> ours;
    std::vector<double> baseline;
    for (int pair = 0; pair < pairs; ++pair) {
        baseline.push_back(seconds_to_compile(headers_only, optimisation));
        ours.push_back(seconds_to_compile(locking_program, optimisation));
    }
    return {paired_figure("seconds", ours, baseline, target)};
}

}  // namespace

void add_compile_time_cases(Suite& suite) {
    suite.push_back({"scale/compile", [](Lab&) { return compare_compile_times("-O0", ratio_at_most(2)); }});
    suite.push_back({"scale/compile_optimised", [](Lab&) { return compare_compile_times("-O2", {}); }});
}

}  // namespace bench
