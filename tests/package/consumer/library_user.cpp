// The library must share this program's error category, and its TLS.
#include <cstdlib>
#include <redlock/error.hpp>
#include <redlock/tls.hpp>
#include <string>

void lock_once(const char* url);

int main() {
    const char* const url = std::getenv("REDIS_URL");
    if (url == nullptr) return EXIT_FAILURE;
    lock_once(url);
    try {
        // The first parameter is accepted only if TLS is linked, and the server refuses the second.
        lock_once((std::string{url} + "?server_name=localhost&db=99").c_str());
    } catch (const redlock::Error& error) {
        return error.code() == redlock::Errc::refused ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    return EXIT_FAILURE;
}
