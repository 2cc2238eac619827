// Several processes sell one limited stock: first without a lock, and then with one.
// The lock is the only thing kept in Redis, and it is gone once it is released.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include <redlock/mutex.hpp>

namespace {

constexpr int sellers = 8;
constexpr int tickets = 100;

// Memory that the processes share stands in for a database.
struct Shop {
    std::atomic<int> stock;
    std::atomic<int> sold;
};

// Reads, decides, writes: correct only while nobody else is doing the same.
bool sell_one(Shop& shop) {
    const int stock = shop.stock;
    if (stock == 0) {
        return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{1});  // The customer pays.
    shop.stock = stock - 1;
    ++shop.sold;
    return true;
}

void sell_without_lock(Shop& shop) {
    while (sell_one(shop)) {
    }
}

void sell_with_lock(Shop& shop, const std::string& url, const std::string& lock_name) {
    redlock::Client redis{url};
    redlock::Mutex mutex{redis, lock_name};
    while (true) {
        const std::unique_lock guard{mutex};
        if (!sell_one(shop)) {
            return;
        }
    }
}

// Restocks, runs `sell` in every seller's process, and tells whether they all succeeded.
bool hold_sale(Shop& shop, const std::function<void()>& sell) {
    shop.stock = tickets;
    shop.sold = 0;
    for (int i = 0; i < sellers; ++i) {
        if (fork() == 0) {
            try {
                sell();
            } catch (const std::exception& error) {
                std::cerr << std::string{error.what()} + '\n';
                _exit(EXIT_FAILURE);
            }
            _exit(EXIT_SUCCESS);
        }
    }
    int succeeded = 0;
    for (int status = 0; wait(&status) > 0;) {
        succeeded += status == 0 ? 1 : 0;
    }
    return succeeded == sellers;
}

}  // namespace

int main() {
    const char* url = std::getenv("REDIS_URL");
    if (url == nullptr) {
        std::cerr << "Set REDIS_URL, or use examples/run, which starts a server.\n";
        return EXIT_FAILURE;
    }
    const std::string lock_name = "redlock-example:stock:" + std::to_string(getpid());

    void* memory = mmap(nullptr, sizeof(Shop), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        std::cerr << "Cannot map shared memory.\n";
        return EXIT_FAILURE;
    }
    Shop& shop = *std::construct_at(static_cast<Shop*>(memory));

    std::cout << sellers << " processes sell " << tickets << " tickets." << std::endl;
    if (!hold_sale(shop, [&] { sell_without_lock(shop); })) {
        return EXIT_FAILURE;
    }
    std::cout << "Without the lock: " << shop.sold << " sold, " << shop.sold - tickets << " too many."
              << std::endl;
    if (!hold_sale(shop, [&] { sell_with_lock(shop, url, lock_name); })) {
        return EXIT_FAILURE;
    }
    std::cout << "With the lock:    " << shop.sold << " sold, " << shop.sold - tickets << " too many."
              << std::endl;
    return shop.sold == tickets ? EXIT_SUCCESS : EXIT_FAILURE;
}
