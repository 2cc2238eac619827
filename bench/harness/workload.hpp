#pragma once

#include <chrono>

namespace bench {

/// Which names a worker locks.
enum class Names {
    own,             ///< One that no other worker uses.
    one,             ///< The same as every other worker.
    opposite_pairs,  ///< The same two as every other worker, half of them in reverse order.
    skewed,          ///< One of a thousand for each request, by Zipf's law, through a new lock object.
};

/// A worker is one thread of one forked process.
struct Workload {
    int processes = 1;
    int threads = 1;  ///< In each process.
    Names names = Names::own;
    std::chrono::microseconds hold{0};
    bool new_lock_per_request = false;
    bool busy_cores = false;                     ///< Another process computes on every core.
    int capacity = 1;                            ///< How many shared holders a name may have.
    std::chrono::milliseconds extra_warm_up{0};  ///< For a crowd that takes long to form.

    [[nodiscard]] constexpr int workers() const { return processes * threads; }
};

}  // namespace bench
