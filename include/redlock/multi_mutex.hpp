// MultiMutex: a Mutex on a set of names that is known only at run time. It takes all of them or none.
//
//     redlock::MultiMutex accounts{redis, {"lock:account:" + from, "lock:account:" + to}};
//
// Duplicates are removed, and on a Cluster the names may lie in any slots. Names that are free are taken in
// one round trip. Busy names are waited for in sorted order, while those that sort before them are kept. So
// there is no deadlock and no starvation. A call that fails or throws holds nothing. If the TTL is too short
// to collect all the names, the call throws Error and says so.
//
// Losing any name counts as losing the lock. fence() is above the fence of every earlier holder of any of the
// names. commands_if_held() checks all the names, so on a Cluster they must then share one slot.
//
// It has no command_if_held() and no adopt(). Everything else is as <redlock/mutex.hpp> says.
#pragma once

#include <chrono>
#include <concepts>
#include <redlock/detail/basic_mutex.hpp>
#include <string>
#include <utility>
#include <vector>

namespace redlock {

template <class Backend = Client>
class MultiMutex : public detail::BasicMutex<Backend> {
public:
    MultiMutex(const Backend& backend, std::vector<std::string> names, const Options& options = {})
        requires detail::ClientOrQuorum<Backend>
        : detail::BasicMutex<Backend>{backend, std::move(names), options} {}

    MultiMutex(redisContext* context, std::vector<std::string> names, std::chrono::milliseconds ttl)
        requires std::same_as<Backend, Connection>
        : detail::BasicMutex<Backend>{Connection{context}, std::move(names), detail::fixed_lease(ttl)} {}
};

MultiMutex(redisContext*, std::vector<std::string>, std::chrono::milliseconds) -> MultiMutex<Connection>;

}  // namespace redlock
