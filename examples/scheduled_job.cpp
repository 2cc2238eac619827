// Every host has the same timer, and the job runs once in each period.
//
// A lock alone is not enough: a host that is a little late would find it free, and run the job again. So the
// holder also records the period that it has finished. If it dies before that, the next host does the job.

#include <chrono>
#include <mutex>
#include <redlock/mutex.hpp>
#include <thread>

#include "example.hpp"

using namespace std::chrono_literals;

namespace {

using Periods = std::chrono::duration<long long, std::ratio<1, 5>>;  // For a nightly job, std::chrono::days.
using Period = std::chrono::sys_time<Periods>;

void run_once(const redlock::Client& redis, Period period, const std::function<void()>& job) {
    const std::string finished =
        example::key("finished:" + std::to_string(period.time_since_epoch().count()));
    redlock::Mutex mutex{redis, example::key("job")};
    const std::scoped_lock guard{mutex};
    if (mutex.command_if_held({"EXISTS", finished})->integer == 1) return;
    job();
    mutex.command_if_held({"SET", finished, "1", "EX", "60"});  // Kept for longer than any host can be late.
}

}  // namespace

int main() {
    const Period first = std::chrono::ceil<Periods>(std::chrono::system_clock::now());
    std::vector<long long> runs;

    example::on_hosts(4, [&](const redlock::Client& redis, int host) {
        for (Period period = first; period < first + Periods{5}; ++period) {
            std::this_thread::sleep_until(period);
            run_once(redis, period, [&] {
                runs.push_back((period - first).count());
                std::cout << "Host " << host << " sends the report for period " << runs.back() << ".\n";
            });
        }
    });
    return runs == std::vector<long long>{0, 1, 2, 3, 4} ? EXIT_SUCCESS : EXIT_FAILURE;
}
