// RecursiveMutex: a Mutex that the thread which holds it may lock again. It must then unlock as many times.
//
// Do not use it where one thread serves several tasks, as with coroutines. Every task on that thread would
// count as the holder, and all would enter at once. Use Mutex::acquire() there. For the same reason, a
// RecursiveMutex has no acquire() of its own.
//
// The client counts the depth, so locking again costs no request, and Redis sees an ordinary Mutex. The
// thread may lock again through any RecursiveMutex with the same name and client. All the depths are one
// acquisition, with one fence() and one lost(). After a loss, locking the same object again throws
// Errc::lock_lost.
//
// Everything else is as <redlock/mutex.hpp> says.
#pragma once

#include <chrono>
#include <redlock/detail/basic_mutex.hpp>
#include <string_view>

namespace redlock {

template <class Backend = Client>
class RecursiveMutex : public detail::NamedMutex<Backend, detail::Primitive::recursive_mutex> {
public:
    using detail::NamedMutex<Backend, detail::Primitive::recursive_mutex>::NamedMutex;
};

template <detail::ClientOrQuorum Backend>
RecursiveMutex(const Backend&, std::string_view, const Options& = {}) -> RecursiveMutex<Backend>;
RecursiveMutex(redisContext*, std::string_view, std::chrono::milliseconds) -> RecursiveMutex<Connection>;

}  // namespace redlock
