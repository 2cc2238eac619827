// A partner's service allows three calls at a time, however many hosts make them. A Semaphore keeps to that,
// and a host that crashes in mid-call gives its permit back after the TTL.

#include <atomic>
#include <chrono>
#include <redlock/semaphore.hpp>
#include <thread>

#include "example.hpp"

using namespace std::chrono_literals;

namespace {

constexpr int limit = 3;
constexpr int hosts = 8;
constexpr int calls_each = 5;

struct Service {
    std::atomic<int> in_progress = 0;
    std::atomic<int> answered = 0;
    std::atomic<int> rejected = 0;

    void call() {
        const bool too_many = ++in_progress > limit;
        std::this_thread::sleep_for(20ms);
        ++(too_many ? rejected : answered);
        --in_progress;
    }
};

}  // namespace

int main() {
    Service service;

    example::on_hosts(hosts, [&](const redlock::Client& redis, int) {
        const redlock::Semaphore calls{redis, example::key("calls"), limit};
        for (int i = 0; i < calls_each; ++i) {
            const redlock::Permit permit = calls.acquire();
            service.call();
        }
    });

    std::cout << hosts << " hosts share " << limit << " permits: " << service.answered << " calls answered, "
              << service.rejected << " rejected.\n";
    return service.answered == hosts * calls_each ? EXIT_SUCCESS : EXIT_FAILURE;
}
