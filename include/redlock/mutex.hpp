// Mutex: one holder at a time, across processes and hosts. It works with the standard guards, as a
// std::timed_mutex does.
//
//     redlock::Mutex stock{redis, "lock:stock:42"};   // no I/O, no thread
//     std::unique_lock guard{stock};                  // renewed for as long as it is held
//
// The lock is a lease: the server lends the name for Options::ttl, and the client renews the loan. If it
// cannot, the lease is lost. What each call does depends on the state of the object:
//
// | Call                      | Not locked                 | Locked               | Lost, not yet unlocked |
// |---------------------------|----------------------------|----------------------|------------------------|
// | lock() by the holder      | waits in arrival order     | throws deadlock      | throws deadlock        |
// | try_lock(), _for, _until  | false if another has it    | false                | false                  |
// | unlock()                  | nothing                    | releases             | cleans up              |
// | unlock_checked()          | lost                       | released, or unknown | lost                   |
// | held()                    | false                      | true                 | false                  |
// | lost()                    | a stopped token            | stopped on a loss    | a stopped token        |
// | extend(ttl)               | false                      | true                 | false                  |
// | fence()                   | throws lock_lost           | the fence            | see below              |
// | command_if_held(command)  | throws lock_lost           | its reply            | throws lock_lost       |
//
// Waiting. A try returns false only if someone else has the lock, or if its std::stop_token was stopped. An
// outage throws Error instead, after outage_timeout or at the wait's deadline. If a thread calls lock() on a
// name that it already holds through the same client, the call throws a std::system_error with the code
// std::errc::resource_deadlock_would_occur. A try_lock() by a thread that holds another lock may wait for up
// to 250 ms, which keeps std::scoped_lock from livelocking.
//
// Holding. held() does no I/O. It turns false, and the token from lost() is stopped, before the key can
// expire. A lost lease never comes back. After a loss, fence() returns the fence if it was fetched earlier,
// and otherwise throws lock_lost. <redlock/lease.hpp> describes extend(), fence() and the guarded commands.
//
// Unlocking never throws, and waits at most command_timeout for the server. Destroying a locked Mutex unlocks
// it.
//
// Threads may share one Mutex, or each may have its own with the same name. On a shared one, the calls in the
// table apply to the object's lease whichever thread makes them, so held() is not "held by this thread".
// After a loss, other threads cannot lock that object until its holder has unlocked it.
//
// Leases. lock() ties the lock to a thread, which is wrong for a coroutine or a task pool. There, use
// acquire(), try_acquire(), try_acquire_for(), try_acquire_until(), async_acquire() or
// async_try_acquire_for(). They wait in the same way, but give the lock as a Lease and leave this object
// unlocked. They need a Client or a Quorum.
//
// A Mutex can be moved while no other thread uses it. The moved-from object holds nothing.
#pragma once

#include <chrono>
#include <concepts>
#include <optional>
#include <redlock/detail/basic_mutex.hpp>
#include <string_view>

namespace redlock {

/// Made from (client or quorum, name, Options = {}) or from (redisContext*, name, ttl). The name is any
/// bytes, and is exactly the Redis key.
template <class Backend = Client>
class Mutex : public detail::NamedMutex<Backend> {
public:
    using detail::NamedMutex<Backend>::NamedMutex;

    /// Takes over the lock that Lease::detach() gave `ticket` for, which is never free in between. The result
    /// is empty if the lease has ended or the ticket was used before. A damaged ticket, or one for another
    /// name, throws std::invalid_argument.
    [[nodiscard]] std::optional<Lease> adopt(std::string_view ticket) const
        requires std::same_as<Backend, Client> {
        return detail::as_optional_lease(this->lockable().adopt(ticket)->run());
    }
};

template <detail::ClientOrQuorum Backend>
Mutex(const Backend&, std::string_view, const Options& = {}) -> Mutex<Backend>;
Mutex(redisContext*, std::string_view, std::chrono::milliseconds) -> Mutex<Connection>;

// These lead the usual slips to a deleted constructor, whose line says what to write.
Mutex(redisContext*, std::string_view) -> Mutex<Connection>;
Mutex(std::string_view, std::string_view) -> Mutex<Client>;
template <detail::ClientOrQuorum Backend, class... Unit>
Mutex(const Backend&, std::string_view, std::chrono::duration<Unit...>) -> Mutex<Backend>;

}  // namespace redlock
