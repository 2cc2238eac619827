#include <cstdlib>
#include <mutex>

#include <redlock/redlock.hpp>
#ifdef WITH_TLS
#include <redlock/tls.hpp>
#endif

int main() {
#ifdef WITH_TLS
    // Enough to need OpenSSL at link time.
    redlock::ClientOptions secure;
    secure.tls = redlock::tls({});
#endif
    const char* url = std::getenv("REDIS_URL");
    if (url == nullptr) {
        return EXIT_FAILURE;
    }
    redlock::Client redis{url};
    redlock::Mutex mutex{redis, "lock:consumer"};
    const std::unique_lock guard{mutex};
    return mutex.held() ? EXIT_SUCCESS : EXIT_FAILURE;
}
