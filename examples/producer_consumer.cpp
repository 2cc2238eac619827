// A bounded queue between hosts, written as it would be between threads: a mutex and two condition variables.

#include <mutex>
#include <redlock/condition_variable.hpp>
#include <redlock/mutex.hpp>

#include "example.hpp"

namespace {

class Queue {
public:
    explicit Queue(const redlock::Client& redis)
        : mutex_{redis, example::key("lock")},
          not_empty_{redis, example::key("not-empty")},
          not_full_{redis, example::key("not-full")} {}

    void push(const std::string& item) {
        std::unique_lock guard{mutex_};
        not_full_.wait(guard, [this] { return size() < capacity; });
        mutex_.command_if_held({"RPUSH", list_, item});
        not_empty_.notify_one();
    }

    std::string pop() {
        std::unique_lock guard{mutex_};
        not_empty_.wait(guard, [this] { return size() > 0; });
        const redlock::Reply item = mutex_.command_if_held({"LPOP", list_});
        not_full_.notify_one();
        return {item->str, item->len};
    }

private:
    static constexpr int capacity = 3;

    long long size() { return mutex_.command_if_held({"LLEN", list_})->integer; }

    std::string list_ = example::key("items");  // Redis removes it when it is empty.
    redlock::Mutex<> mutex_;
    redlock::ConditionVariable not_empty_;
    redlock::ConditionVariable not_full_;
};

}  // namespace

int main() {
    const std::vector<std::string> orders{"tea",  "coffee", "cocoa", "juice",
                                          "milk", "water",  "soup",  "cider"};
    std::vector<std::string> served;

    example::on_hosts(2, [&](const redlock::Client& redis, int host) {
        Queue queue{redis};
        if (host == 1) {
            for (const std::string& order : orders) queue.push(order);
        } else {
            while (served.size() < orders.size()) served.push_back(queue.pop());
        }
    });

    for (const std::string& order : served) std::cout << "Served " << order << ".\n";
    return served == orders ? EXIT_SUCCESS : EXIT_FAILURE;
}
