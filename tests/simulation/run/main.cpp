// Runs many seeds, or replays one.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <iostream>

#include "simulation/run/run.hpp"

namespace {

constexpr const char* usage = R"(Usage: simulate SEED           prints the trace of one seed
       simulate FIRST COUNT    runs COUNT seeds, and lists those that fail
       simulate FIRST COUNT N  stops after N have failed
)";

volatile long long running_seed = 0;

void name_the_seed(int signal) {
    std::array<char, 48> line{"seed "};
    char* const end = std::to_chars(&line[5], &line[25], running_seed).ptr;
    constexpr std::string_view rest = ": crashed\n";
    rest.copy(end, rest.size());
    std::ignore =
        ::write(STDOUT_FILENO, line.data(), static_cast<std::size_t>(end - line.data()) + rest.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

}  // namespace

int main(int count, char** words) {
    std::vector<long long> numbers;
    for (int index = 1; index < count; ++index) {
        numbers.push_back(model::parse_integer(words[index]).value_or(-1));
    }
    if (numbers.empty() || numbers.size() > 3 || *std::ranges::min_element(numbers) < 0) {
        std::cerr << usage;
        return 2;
    }
    simulation::Coverage coverage;
    if (numbers.size() == 1) {
        return simulation::run_seed(static_cast<std::uint64_t>(numbers[0]), coverage, &std::cout) ? 1 : 0;
    }

    for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, name_the_seed);
    const long long most_failures = numbers.back();
    long long failures = 0;
    long long done = 0;
    for (; done < numbers[1] && failures < most_failures; ++done) {
        running_seed = numbers[0] + done;
        if (const auto problem = simulation::run_seed(static_cast<std::uint64_t>(running_seed), coverage)) {
            std::cout << "seed " << running_seed << ": " << *problem << std::endl;
            ++failures;
        }
    }
    for (const auto& [what, times] : coverage) std::cerr << "  " << what << ' ' << times << '\n';
    std::cout << done << " seeds ran, and " << failures << " failed\n";
    return failures == 0 ? 0 : 1;
}
