// What the snippets in the docs take for granted.
#pragma once

#include <cstdint>
#include <iostream>
#include <mutex>
#include <redlock/redlock.hpp>
#include <redlock/tls.hpp>
#include <shared_mutex>

using namespace std::chrono_literals;

extern redlock::Client redis;

void sell_one();
bool has_work();
void do_some_work();
void write_unless_stale(std::uint64_t fence);
