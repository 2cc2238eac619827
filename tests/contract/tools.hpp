// Threads and processes, as the tests of this directory use them.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "common/checks.hpp"
#include "contract/any_lock.hpp"
#include "support/child.hpp"

namespace contract {

using namespace common;

inline const std::error_code deadlock = std::make_error_code(std::errc::resource_deadlock_would_occur);

[[nodiscard]] inline std::future<bool> in_thread(std::function<bool()> work) {
    return std::async(std::launch::async, std::move(work));
}

/// Whether it got the lock within `soon`.
inline bool lock_and_unlock(AnyLock& lock, const std::function<void()>& meanwhile = [] {}) {
    if (!lock.try_lock_for(soon)) return false;
    meanwhile();
    lock.unlock();
    return true;
}

/// Runs `work` with each index below `count`, all at once.
inline void in_threads(int count, const std::function<void(int)>& work) {
    std::vector<std::future<bool>> threads;
    threads.reserve(static_cast<std::size_t>(count));
    for (int index = 0; index < count; ++index) {
        threads.push_back(in_thread([&work, index] {
            work(index);
            return true;
        }));
    }
    for (std::future<bool>& thread : threads) std::ignore = thread.get();
}

/// The same in child processes. False if any throws or dies.
[[nodiscard]] inline bool in_processes(int count, const std::function<void(int)>& work) {
    std::vector<support::Process> children;
    children.reserve(static_cast<std::size_t>(count));
    for (int index = 0; index < count; ++index) children.push_back(support::Child{[&] { work(index); }});
    bool all_well = true;
    for (support::Process& child : children) all_well = child.wait() == 0 && all_well;
    return all_well;
}

/// Returns once `expected` callers, in any processes that share `arrived`, have come.
inline void meet(std::atomic<int>& arrived, int expected) {
    ++arrived;
    support::await("the other workers", [&] { return arrived >= expected; });
}

/// Loses updates unless its callers exclude each other.
struct RacyCounter {
    std::atomic<int> value;

    void add_one() {
        const int before = value;
        std::this_thread::sleep_for(200us);
        value = before + 1;
    }
};

/// The order in which threads got somewhere.
class Sequence {
public:
    void add(int index) {
        const std::lock_guard guard{mutex_};
        seen_ += std::to_string(index);
    }

    [[nodiscard]] std::string seen() const {
        const std::lock_guard guard{mutex_};
        return seen_;
    }

private:
    mutable std::mutex mutex_;
    std::string seen_;
};

}  // namespace contract
