// A shared library with its own hidden copy of redlock.
#include <mutex>
#include <redlock/mutex.hpp>

[[gnu::visibility("default")]] void lock_once(const char* url) {
    redlock::Mutex mutex{redlock::Client{url}, "lock:library"};
    const std::scoped_lock guard{mutex};
}
