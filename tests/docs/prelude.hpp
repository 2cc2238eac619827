// What the snippets in the docs take for granted.
#pragma once

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <coroutine>
#include <cstdint>
#include <functional>
#include <iostream>
#include <mutex>
#include <redlock/asio.hpp>
#include <redlock/redlock.hpp>
#include <redlock/tls.hpp>
#include <shared_mutex>
#include <thread>

using namespace std::chrono_literals;

extern redlock::Client redis;
extern asio::io_context io;

std::string fetch_password();
void sell_one();
bool has_work();
void do_some_work();
void write_unless_stale(std::uint64_t fence);
void post_to_my_pool(std::function<void()> work);

/// The least that a coroutine type needs.
struct Task {
    struct promise_type {  // NOLINT(readability-identifier-naming): the language fixes the name.
        Task get_return_object();
        std::suspend_never initial_suspend();
        std::suspend_never final_suspend() noexcept;
        void return_void();
        void unhandled_exception();
    };
};
