// The customers of order_service, and what they share with it.
#pragma once

#include <algorithm>
#include <array>
#include <asio.hpp>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <iostream>
#include <redlock/mutex.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "../example.hpp"

namespace example {

/// The name of an item's lock. The braces keep the item's other keys in its slot of a Cluster.
inline std::string item_key(const std::string& prefix, const std::string& item) {
    return prefix + ":{item:" + item + '}';
}

/// `received` keeps what came after the line.
inline asio::awaitable<std::string> read_line(asio::ip::tcp::socket& socket, std::string& received) {
    constexpr std::size_t longest = 1024;
    const std::size_t size = co_await asio::async_read_until(socket, asio::dynamic_buffer(received, longest),
                                                             '\n', asio::use_awaitable);
    std::string line = received.substr(0, size - 1);
    received.erase(0, size);
    co_return line;
}

/// A completion handler that lets a coroutine's exception out of io_context::run().
inline void rethrow(const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
}

/// Shows that an order which waits for a lock holds up no other order. It locks a popular ("hot") item, lets
/// a crowd queue for it, and then orders other ("quiet") items. It releases the hot item only when all of the
/// quiet orders have been answered.
class OrderLoad {
public:
    OrderLoad(std::string prefix, std::array<std::uint16_t, 2> ports)
        : prefix_{std::move(prefix)}, ports_{ports} {}

    [[nodiscard]] bool passes() {
        const redlock::Client redis{redis_url()};
        send("STOCK hot " + std::to_string(hot.stock));
        for (const std::string item : quiet_items) send("STOCK " + item + ' ' + std::to_string(quiet.stock));
        run_until_answered();

        redlock::Lease closed = redlock::Mutex{redis, item_key(prefix_, "hot")}.acquire();
        order("hot", hot);
        // Each service takes one place in the server's queue, however many of its orders wait.
        run_until([&] { return redis.inspect(item_key(prefix_, "hot")).waiters == ports_.size(); });
        for (const std::string item : quiet_items) order(item, quiet);
        run_until([&] { return unanswered_ <= hot.customers; });
        closed.release();
        run_until_answered();

        const auto is_hot = [](const Exchange& exchange) { return exchange.request == "BUY hot"; };
        const auto first_hot = std::ranges::find_if(answered_, is_hot);
        bool passed = std::all_of(first_hot, answered_.end(), is_hot);
        std::cout << hot.customers << " orders for the hot item came first, and "
                  << (passed ? "every" : "not every") << " other order was answered before them.\n";
        passed &= sold_exactly("hot", hot);
        for (const std::string item : quiet_items) passed &= sold_exactly(item, quiet);
        return passed;
    }

private:
    struct Demand {
        int stock;
        int customers;
    };

    struct Exchange {
        std::string request;
        std::string reply;
    };

    static constexpr Demand hot{.stock = 100, .customers = 150};
    static constexpr Demand quiet{.stock = 10, .customers = 14};
    static constexpr std::array quiet_items{"kettle", "lamp", "rug"};

    asio::awaitable<void> customer(std::string request, std::uint16_t port) {
        asio::ip::tcp::socket socket{context_};
        const asio::ip::tcp::endpoint service{asio::ip::address_v4::loopback(), port};
        const std::string line = request + '\n';
        std::string received;
        co_await socket.async_connect(service, asio::use_awaitable);
        co_await asio::async_write(socket, asio::buffer(line), asio::use_awaitable);
        std::string reply = co_await read_line(socket, received);
        answered_.push_back({std::move(request), std::move(reply)});
        --unanswered_;
    }

    /// Each request has a connection of its own, to the two services in turn.
    void send(const std::string& request) {
        ++unanswered_;
        asio::co_spawn(context_, customer(request, ports_.at(sent_++ % ports_.size())), rethrow);
    }

    void order(const std::string& item, Demand demand) {
        for (int count = 0; count < demand.customers; ++count) send("BUY " + item);
    }

    void run_until(const std::function<bool()>& condition) {
        using namespace std::chrono_literals;
        for (const auto deadline = std::chrono::steady_clock::now() + 50s; !condition();) {
            if (std::chrono::steady_clock::now() > deadline) {
                throw std::runtime_error{"the services are stuck"};
            }
            context_.restart();
            context_.run_for(10ms);
        }
    }

    void run_until_answered() {
        run_until([&] { return unanswered_ == 0; });
    }

    /// Compares what the customers were told, and what the shop recorded, with the stock.
    bool sold_exactly(const std::string& item, Demand demand) {
        const auto told = [&](const std::string& start) {
            return std::count_if(answered_.begin(), answered_.end(), [&](const Exchange& exchange) {
                return exchange.request == "BUY " + item && exchange.reply.starts_with(start);
            });
        };
        send("CLEAR " + item);
        run_until_answered();
        std::cout << item << ": " << demand.stock << " in stock, " << told("ORDER") << " sold, "
                  << told("SOLD OUT") << " turned away.\n";
        return told("ORDER") == demand.stock && told("SOLD OUT") == demand.customers - demand.stock &&
               answered_.back().reply == "CLEARED " + std::to_string(demand.stock) + " 0";
    }

    std::string prefix_;
    std::array<std::uint16_t, 2> ports_;
    asio::io_context context_;
    std::size_t sent_ = 0;
    int unanswered_ = 0;
    std::vector<Exchange> answered_;  ///< In order of completion.
};

}  // namespace example
