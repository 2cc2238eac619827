// Which thread holds which name through lock(), for re-entry and for telling a deadlock.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <redlock/detail/posix/condition.hpp>
#include <string_view>
#include <unordered_map>

namespace redlock::detail {

template <class = void>
class HeldLock;

/// Unlike a std::thread::id, it is never given to a second thread.
enum class ThreadId : std::uint64_t {};

[[nodiscard, gnu::visibility("default")]] inline ThreadId this_thread_id() noexcept {
    static std::atomic<std::uint64_t> last{0};
    static thread_local const ThreadId id{++last};
    return id;
}

/// One for each client. Its mutex also guards the lock objects, and is taken before the loop's.
struct Owners {
    struct Key {
        ThreadId thread;
        std::string_view name;

        friend bool operator==(const Key&, const Key&) = default;
    };

    struct Hash {
        std::size_t operator()(const Key& key) const noexcept {
            return std::hash<std::string_view>{}(key.name) + static_cast<std::size_t>(key.thread);
        }
    };

    std::mutex mutex;
    /// For threads that wait for a lock object whose holder has lost its lease.
    posix::Condition unlocked;
    std::unordered_multimap<Key, HeldLock<>*, Hash> holds;
};

}  // namespace redlock::detail
