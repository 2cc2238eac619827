// What compiles, what is refused before any I/O, and how locks behave as values.
#include <concepts>
#include <map>
#include <optional>
#include <shared_mutex>
#include <stdexcept>

#include "common/context.hpp"
#include "contract/one_server.hpp"
#include "support/monitor.hpp"

namespace contract {
namespace {

using redlock::Client;
using redlock::Connection;
using redlock::Mutex;
using redlock::Quorum;

template <class Lock>
concept SignalsLoss = requires(Lock lock) { lock.lost(); };

template <class Lock>
concept GuardsCommands = requires(Lock lock) { lock.command_if_held({"GET", "key"}); };

template <template <class> class Lock, class Name = const char*>
constexpr bool fits_its_backends() {
    static_assert(SignalsLoss<Lock<Client>> && SignalsLoss<Lock<Quorum>> && !SignalsLoss<Lock<Connection>>);
    static_assert(!GuardsCommands<Lock<Quorum>>);
    static_assert(!std::constructible_from<Lock<Connection>, redisContext*, Name>);
    static_assert(!std::constructible_from<Lock<Connection>, redisContext*, Name, redlock::Options>);
    static_assert(!std::constructible_from<Lock<Connection>, Connection, Name, redlock::Options>);
    static_assert(!std::constructible_from<Lock<Client>, redisContext*, Name, Millis>);
    static_assert(!std::constructible_from<Lock<Client>, Quorum, Name>);
    static_assert(noexcept(std::declval<Lock<Client>>().unlock()));
    static_assert(noexcept(std::declval<Lock<Client>>().unlock_checked()));
    static_assert(noexcept(std::declval<const Lock<Client>>().held()));
    static_assert(std::is_nothrow_move_constructible_v<Lock<Client>> &&
                  !std::copy_constructible<Lock<Client>>);
    return std::constructible_from<Lock<Connection>, redisContext*, Name, Millis>;
}

static_assert(fits_its_backends<Mutex>());
static_assert(fits_its_backends<redlock::RecursiveMutex>());
static_assert(fits_its_backends<redlock::SharedMutex>());
static_assert(fits_its_backends<redlock::MultiMutex, Words>());
static_assert(GuardsCommands<Mutex<>> && GuardsCommands<Mutex<Connection>> &&
              !GuardsCommands<redlock::MultiMutex<>>);
static_assert(std::constructible_from<redlock::Semaphore, Client, const char*, int>);
static_assert(!std::constructible_from<redlock::Semaphore, Quorum, const char*, int>);
static_assert(!std::constructible_from<redlock::Semaphore, redisContext*, const char*, int>);
static_assert(std::constructible_from<redlock::ConditionVariable, Client, const char*>);
static_assert(!std::constructible_from<redlock::ConditionVariable, Quorum, const char*>);
static_assert(!std::constructible_from<redlock::ConditionVariable, redisContext*, const char*>);
static_assert(std::movable<redlock::Permit> && !std::copy_constructible<redlock::Permit>);
static_assert(std::same_as<decltype(Mutex{std::declval<Quorum>(), "name"}), Mutex<Quorum>>);

// With these braces, two literals would be taken for the two ends of a range.
template <class Lock>
concept TakesWrongBraces = requires(Lock lock) { lock.command_if_held({{"GET", "key"}}); } ||
                           requires(Lock lock) { lock.commands_if_held({"GET", "key"}); } ||
                           requires(Lock lock) { lock.async_command_if_held({{"GET", "key"}}); } ||
                           requires(Lock lock) { lock.async_commands_if_held({"GET", "key"}); };
static_assert(!TakesWrongBraces<redlock::Lease> && !TakesWrongBraces<Mutex<>> &&
              !TakesWrongBraces<redlock::MultiMutex<>>);

template <template <class> class Lock>
constexpr bool deduces_a_borrowed_context =
    std::same_as<decltype(Lock{std::declval<redisContext*>(), "name", 5s}), Lock<Connection>>;
static_assert(deduces_a_borrowed_context<Mutex> && deduces_a_borrowed_context<redlock::SharedMutex> &&
              deduces_a_borrowed_context<redlock::RecursiveMutex>);

constexpr std::size_t longest_name = std::size_t{64} * 1024;
constexpr Millis longest_ttl = 365 * 24h;

}  // namespace

class Interface : public OneServer {
protected:
    void expect_refused_without_io(const std::vector<std::function<void()>>& calls) const {
        support::Monitor monitor{server};
        for (std::size_t index = 0; index < calls.size(); ++index) {
            EXPECT_THROW(calls[index](), std::invalid_argument) << "call " << index;
        }
        EXPECT_EQ(monitor.take(), std::vector<Words>{});
    }
};

TEST_F(Interface, ANullUrlIsRefused) {
    expect_refused_without_io({[] { const redlock::Client unset{static_cast<const char*>(nullptr)}; }});
}

TEST_F(Interface, BadNamesAreRefused) {
    for (const std::string& name : {std::string{}, std::string(longest_name + 1, 'n')}) {
        expect_refused_without_io({
            [&] { const Mutex lock{redis, name}; },
            [&] { const redlock::RecursiveMutex lock{redis, name}; },
            [&] { const redlock::SharedMutex lock{redis, name}; },
            [&] { const redlock::MultiMutex lock{redis, Words{"fine", name}}; },
            [&] { const redlock::Semaphore semaphore{redis, name, 1}; },
            [&] { const redlock::ConditionVariable condition{redis, name}; },
            [&] { std::ignore = redis.inspect(name); },
            [&] { redis.break_lock({.name = name, .held = true}); },
        });
    }
}

TEST_F(Interface, BadTtlsAreRefused) {
    const Context context = open_context(server.port());
    Mutex held{redis, "lock:held", lasting};
    held.lock();
    for (const Millis ttl : {0ms, -1ms, 9ms, longest_ttl + 1ms, Millis::max(), Millis::min()}) {
        expect_refused_without_io({
            [&] { const Mutex lock{redis, "name", {.ttl = ttl}}; },
            [&] { const Mutex lock{context.get(), "name", ttl}; },
            [&] { const redlock::Semaphore semaphore{redis, "name", 1, {.ttl = ttl}}; },
            [&] { std::ignore = held.extend(ttl); },
        });
    }
    EXPECT_TRUE(held.held());
}

TEST_F(Interface, OtherBadArgumentsAreRefused) {
    Mutex held{redis, "lock:held", lasting};
    held.lock();
    Words too_many;
    while (too_many.size() <= 10'000) too_many.push_back(std::to_string(too_many.size()));
    expect_refused_without_io({
        [&] { const Mutex lock{redis, "name", {.max_hold = -1ms}}; },
        [&] { const Mutex lock{static_cast<redisContext*>(nullptr), "name", 5s}; },
        [&] { const redlock::MultiMutex lock{redis, Words{}}; },
        [&] { const redlock::MultiMutex lock{redis, too_many}; },
        [&] { const redlock::Semaphore semaphore{redis, "name", 0}; },
        [&] { const redlock::Semaphore semaphore{redis, "name", -1}; },
        [&] { const redlock::Semaphore semaphore{redis, "name", 1'000'000'001}; },
        [&] { held.command_if_held({"PING"}); },
        [&] { held.command_if_held(Words(4097, "DEL")); },
        [&] { const Client client{server.url(), {.connect_timeout = 0ms}}; },
        [&] { const Client client{server.url(), {.command_timeout = Millis::max()}}; },
        [&] { const Client client{server.url(), {.outage_timeout = -1ms}}; },
        [&] { const Client client{server.url(), {.replicas = -1}}; },
        [&] { const Quorum quorum{Words{}}; },
        [&] { const Quorum quorum{Words{server.url(), server.url()}}; },
    });
}

TEST_F(Interface, ValuesAtTheLimitsWork) {
    Mutex mutex{redis, std::string(longest_name, 'n'), {.ttl = longest_ttl, .max_hold = longest_ttl}};
    mutex.lock();
    EXPECT_GT(mutex.fence(), 0U);
    EXPECT_EQ(mutex.command_if_held(Words(4096, "DEL"))->integer, 0);
    EXPECT_EQ(mutex.unlock_checked(), redlock::Release::released);
    EXPECT_TRUE(redlock::Semaphore(redis, "lock:calls", 1'000'000'000).acquire().held());
}

TEST_F(Interface, HeldMutexesMoveIntoContainersAndOutliveTheirClient) {
    std::vector<Mutex<>> mutexes;
    {
        const Client client = connect();
        for (const char* name : {"a", "b", "c", "d", "e"}) mutexes.emplace_back(client, name, lasting).lock();
    }
    std::map<int, Mutex<>> by_number;
    by_number.emplace(1, std::move(mutexes[1]));
    EXPECT_FALSE(mutexes[1].held());
    mutexes[1].unlock();
    EXPECT_TRUE(redis.inspect("b").held);
    EXPECT_EQ(by_number.at(1).unlock_checked(), redlock::Release::released);

    mutexes.erase(mutexes.begin());
    EXPECT_FALSE(redis.inspect("a").held);
    EXPECT_TRUE(mutexes.back().extend(5s));
    EXPECT_EQ(server.require({"DBSIZE"}).integer, 3);
    mutexes.clear();
    EXPECT_EQ(server.require({"DBSIZE"}).integer, 0);
}

TEST_F(Interface, AMovedSharedMutexWorksWithTheStandardGuards) {
    std::optional<redlock::SharedMutex<>> original{std::in_place, redis, "lock:book", lasting};
    redlock::SharedMutex book = std::move(*original);
    original.reset();
    redlock::SharedMutex rival{connect(), "lock:book", lasting};
    {
        const std::shared_lock reading{book};
        EXPECT_TRUE(std::shared_lock(rival, soon).owns_lock());
        EXPECT_FALSE(std::unique_lock(rival, std::try_to_lock).owns_lock());
        EXPECT_EQ(code_of([&] { book.lock(); }), deadlock);
    }
    const std::unique_lock writing{book};
    EXPECT_FALSE(std::shared_lock(rival, std::try_to_lock).owns_lock());
    EXPECT_EQ(code_of([&] { book.lock_shared(); }), deadlock);
}

TEST_F(Interface, DestroyingAClientSendsItsUnconfirmedReleases) {
    Mutex{connect(), "lock:job", {.ttl = lasting.ttl, .confirm_unlock = false}}.lock();
    EXPECT_EQ(server.calls("set"), 1);
    EXPECT_EQ(server.require({"DBSIZE"}).integer, 0);
}

}  // namespace contract
