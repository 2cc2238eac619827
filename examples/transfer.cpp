// Hosts move money between accounts, in both directions at once. A MultiMutex takes the two accounts
// together, so no money is lost and no two transfers wait for each other for ever.

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <redlock/multi_mutex.hpp>
#include <thread>

#include "example.hpp"

using namespace std::chrono_literals;

namespace {

// Stands in for a database without transactions.
using Balances = std::map<std::string, std::atomic<int>>;

void transfer(const redlock::Client& redis, Balances& balances, const std::string& from,
              const std::string& to, int amount) {
    redlock::MultiMutex accounts{redis, {example::key(from), example::key(to)}};
    const std::scoped_lock guard{accounts};

    const int payer = balances.at(from);
    const int payee = balances.at(to);
    std::this_thread::sleep_for(1ms);  // The database answers.
    balances.at(from) = payer - amount;
    balances.at(to) = payee + amount;
}

}  // namespace

int main() {
    Balances balances;
    balances["alice"] = 1000;
    balances["bob"] = 1000;

    example::on_hosts(4, [&](const redlock::Client& redis, int) {
        for (int i = 0; i < 25; ++i) {
            transfer(redis, balances, "alice", "bob", 5);
            transfer(redis, balances, "bob", "alice", 2);
        }
    });

    std::cout << "After 100 payments of 5 and 100 refunds of 2, Alice has " << balances["alice"]
              << " and Bob has " << balances["bob"] << ".\n";
    return balances["alice"] == 700 && balances["bob"] == 1300 ? EXIT_SUCCESS : EXIT_FAILURE;
}
