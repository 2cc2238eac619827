#include "textbook.hpp"

#include <algorithm>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "bare_connection.hpp"
#include "loops.hpp"

namespace bench {
namespace {

constexpr std::string_view compare_and_delete =
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

/// What one thread keeps from lock to lock.
class TextbookClient {
public:
    TextbookClient(const std::vector<Endpoint>& servers, std::chrono::microseconds retry_pause)
        : retry_pause_{retry_pause} {
        for (const Endpoint& server : servers) {
            digest_ =
                connections_.emplace_back(server.port).command("SCRIPT", "LOAD", compare_and_delete)->str;
        }
    }

    [[nodiscard]] std::string new_token() { return std::to_string(random_()) + std::to_string(random_()); }

    [[nodiscard]] bool acquire(const std::string& key, const std::string& token) {
        const auto grants =
            std::count_if(connections_.begin(), connections_.end(), [&](BareConnection& connection) {
                return connection.command("SET", key, token, "NX", "PX", "10000")->type != REDIS_REPLY_NIL;
            });
        const bool majority = grants > std::ssize(connections_) / 2;
        if (!majority && grants > 0) {
            release(key, token);
        }
        return majority;
    }

    void release(const std::string& key, const std::string& token) {
        for (BareConnection& connection : connections_) {
            connection.command("EVALSHA", digest_, "1", key, token);
        }
    }

    void pause() {
        std::this_thread::sleep_for(retry_pause_ * std::uniform_real_distribution{0.5, 1.5}(random_));
    }

private:
    std::chrono::microseconds retry_pause_;
    std::vector<BareConnection> connections_;
    std::string digest_;
    std::mt19937_64 random_{std::random_device{}()};
};

class TextbookLock {
public:
    TextbookLock(TextbookClient& client, std::string key) : client_{client}, key_{std::move(key)} {}

    [[nodiscard]] bool try_lock() {
        token_ = client_.new_token();
        return client_.acquire(key_, token_);
    }

    void lock() {
        while (!try_lock()) {
            client_.pause();
        }
    }

    void unlock() { client_.release(key_, token_); }

private:
    TextbookClient& client_;
    std::string key_;
    std::string token_;
};

Contender with_client_each(std::chrono::milliseconds retry_pause, void (*work)(Worker&, TextbookClient&)) {
    return [=](Process& process) {
        process.run_workers([&](Worker& worker) {
            TextbookClient client{process.servers(), retry_pause};
            work(worker, client);
        });
    };
}

}  // namespace

Contender textbook_lock(std::chrono::milliseconds retry_pause) {
    return with_client_each(retry_pause, [](Worker& worker, TextbookClient& client) {
        follow_workload(worker, [&](std::string key) { return TextbookLock{client, std::move(key)}; });
    });
}

Contender textbook_ping_pong(std::chrono::milliseconds retry_pause) {
    return with_client_each(retry_pause, [](Worker& worker, TextbookClient& client) {
        TextbookLock lock{client, worker.process().key(0)};
        while (worker.next()) {
            std::unique_lock guard{lock};
            while (!worker.has_turn()) {
                guard.unlock();
                client.pause();
                guard.lock();
            }
            worker.hold({0});
            worker.pass_turn();
        }
    });
}

}  // namespace bench
