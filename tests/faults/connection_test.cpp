// The connection layer: signals, reconnections, addresses and passwords.
#include <netinet/in.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <bit>
#include <csignal>
#include <filesystem>
#include <redlock/tls.hpp>

#include "common/awaiting.hpp"
#include "faults/fixtures.hpp"
#include "faults/host_names.hpp"
#include "faults/impostor.hpp"
#include "support/certificates.hpp"

namespace faults {
namespace {

using Connections = Proxied;

/// Makes the next write on each of this process's sockets to `port` fail with EPIPE.
void shut_tcp_sockets_to(int port) {
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
        const int descriptor = std::stoi(entry.path().filename());
        sockaddr peer{};
        socklen_t size = sizeof peer;
        if (::getpeername(descriptor, &peer, &size) == 0 && peer.sa_family == AF_INET &&
            ntohs(std::bit_cast<sockaddr_in>(peer).sin_port) == port) {
            ::shutdown(descriptor, SHUT_WR);
        }
    }
}

TEST(Sockets, AWriteToAClosedOneRaisesNoSigpipe) {
    const Server server;
    Child child{[&] {
        std::signal(SIGPIPE, SIG_DFL);
        Mutex mutex{Client{server.url()}, stock, lasting};
        for (int i = 0; i < 20; ++i) {
            shut_tcp_sockets_to(server.port());
            mutex.lock();
            shut_tcp_sockets_to(server.port());
            mutex.unlock();
        }
        return std::signal(SIGPIPE, SIG_DFL) == SIG_DFL ? 0 : 2;
    }};
    EXPECT_EQ(child.wait(), 0);
}

std::vector<void (*)(int)> signal_handlers() {
    std::vector<void (*)(int)> handlers;
    for (int number = 1; number < NSIG; ++number) {
        struct sigaction action{};
        ::sigaction(number, nullptr, &action);
        handlers.push_back(action.sa_handler);
    }
    return handlers;
}

// In a suite of its own, so that under CTest no earlier client can have installed one.
TEST(SignalHandlers, NoneIsInstalled) {
    const Server server{{}, Transport::tls};
    const auto before = signal_handlers();
    const EventLog events;
    const Mutex mutex{Client{server.url() + "?ca_file=" + certificates().ca.cert_file, events.options()},
                      stock, lasting};
    const Lease lease = result_of(mutex.async_acquire());
    const std::stop_token lost = lease.lost();
    server.require({"DEL", stock});
    server.require({"CLIENT", "KILL", "USER", "default"});
    EXPECT_TRUE(stops_soon(lost));
    EXPECT_EQ(signal_handlers(), before);
}

TEST_F(Connections, SignalsNeitherBreakCallsNorStretchDeadlines) {
    struct sigaction interrupt{};
    struct sigaction before{};
    interrupt.sa_handler = [](int) {};
    ::sigaction(SIGUSR1, &interrupt, &before);
    {
        const std::jthread pest{[target = ::pthread_self()](const std::stop_token& stop) {
            for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) ::pthread_kill(target, SIGUSR1);
        }};
        proxy.delay(5ms);
        Mutex mutex{Client{proxy.url(), {.command_timeout = 60s}}, stock};
        EXPECT_TRUE(mutex.try_lock_for(soon));
        EXPECT_EQ(mutex.unlock_checked(), Release::released);
        proxy.swallow();
        const Stopwatch wait;
        EXPECT_TRUE(fails(Errc::unreachable, {stock}, trying(mutex, 300ms)));
        EXPECT_GE(wait.elapsed(), 300ms);
        EXPECT_LT(wait.elapsed(), soon);
        proxy.heal();
    }
    ::sigaction(SIGUSR1, &before, nullptr);
}

TEST_F(Connections, AReconnectionAppliesEverySettingAgain) {
    server.require({"ACL", "SETUSER", "app", "on", ">secret", "~*", all_channels(), "+@all"});
    server.require({"ACL", "SETUSER", "default", "off"});
    const std::string url =
        "redis://app:secret@127.0.0.1:" + std::to_string(proxy.port()) + "/3?command_timeout=500ms";
    Mutex mutex{Client{url}, stock, lasting};
    proxy.cut();
    mutex.lock();
    EXPECT_TRUE(server.info("db3").starts_with("keys=1,"));
    EXPECT_EQ(server.info("db0"), "");
    proxy.swallow_open();
    const Stopwatch silence;
    EXPECT_TRUE(mutex.extend(200s));
    EXPECT_LT(silence.elapsed(), soon);
}

TEST(Addresses, LocalhostAndTheUsualSpellingsWork) {
    const Server server;
    const std::string port = std::to_string(server.port());
    for (const std::string& url :
         {"redis://localhost:" + port, "localhost:" + port, server.address(),
          " REDIS://" + server.address() + "/\r\n", "valkey://" + server.address()}) {
        EXPECT_TRUE(can_lock(Client{url})) << url;
    }
}

TEST(Addresses, Ipv6Works) {
    const Server server{{"--bind", "127.0.0.1", "-::1"}};
    if (mentions(server.log(), "Could not create server TCP listening socket")) GTEST_SKIP() << "no IPv6";
    EXPECT_TRUE(can_lock(Client{"redis://[::1]:" + std::to_string(server.port())}));
}

TEST(Addresses, TheSecondIsTriedWhenTheFirstIsSilent) {
    const Server server;
    Port port;
    const Descriptor silent = port.bind("127.0.0.2");
    const std::string url = std::string{"redis://"} + name_of_two + ":" + std::to_string(port.number());
    const Proxy second{server, std::move(port), server.port()};
    EXPECT_TRUE(can_lock(Client{url})) << "the first refuses";
    // Nobody accepts, so the kernel completes one connection and then ignores every attempt.
    checked(::listen(silent.get(), 0), "listen");
    EXPECT_TRUE(can_lock(Client{url})) << "the first connects, and says nothing";
    EXPECT_TRUE(can_lock(Client{url})) << "the first does not connect";
}

TEST(Sockets, OneFreeDescriptorIsEnoughToReconnect) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "UBSan, which runs beside ASan, needs two descriptors of its own to check a virtual call";
#endif
    const Server server;
    for (const char* host : {"127.0.0.1", "localhost", name_of_two}) {
        Child child{[&] {
            Mutex holder{Client{std::string{host} + ":" + std::to_string(server.port())}, stock, lasting};
            holder.lock();
            server.require({"PING"});
            const rlimit few{256, 256};
            checked(::setrlimit(RLIMIT_NOFILE, &few), "setrlimit");
            std::vector<Descriptor> hogs;
            while (hogs.emplace_back(::dup(STDERR_FILENO)).get() >= 0) continue;
            // The descriptor of the connection that this closes is the only one to be had.
            server.require({"CLIENT", "KILL", "USER", "default"});
            const bool kept = holder.extend(200s) && holder.unlock_checked() == Release::released;
            return kept ? 0 : 2;
        }};
        EXPECT_EQ(child.wait(), 0) << host;
        server.require({"DEL", stock});
    }
}

TEST(Passwords, AwkwardOnesWorkEncodedOrRaw) {
    const Server server;
    const std::vector<std::pair<std::string, std::string>> spellings{{"p@ss:w/rd", "p%40ss%3Aw%2Frd"},
                                                                     {"p@ss", "p@ss"},
                                                                     {"pa:ss", "pa:ss"},
                                                                     {"pa/ss", "pa/ss"},
                                                                     {"100%", "100%"},
                                                                     {"a b#?", "a%20b%23%3F"},
                                                                     {"%s%n", "%25s%25n"}};
    for (const auto& [password, written] : spellings) {
        server.require({"CONFIG", "SET", "requirepass", password});
        EXPECT_TRUE(can_lock(Client{"redis://:" + written + "@" + server.address()})) << written;
    }
}

TEST(Passwords, NoMessageHoldsOne) {
    constexpr const char* password = "hunter2";
    const auto expect_hidden = [&](const std::function<void()>& action) {
        const std::optional<Error> error = error_of(action);
        ASSERT_TRUE(error);
        EXPECT_FALSE(mentions(error->what(), password)) << error->what();
    };
    const std::string login = std::string{"redis://:"} + password + "@";
    Server server;
    expect_hidden(connecting(login + server.address()));
    server.require({"CONFIG", "SET", "requirepass", "another"});
    expect_hidden(connecting(login + server.address()));
    expect_hidden(connecting(server.url() + "?user=nobody&password=" + password));
    const Impostor echo{std::string{"-ERR unknown command 'AUTH', with args beginning with: '"} + password +
                        "'\r\n"};
    expect_hidden(connecting(login + "127.0.0.1:" + echo.port()));

    server.require({"CONFIG", "SET", "requirepass", password});
    expect_hidden(connecting(login + server.address() + "/99"));
    const EventLog events;
    Mutex mutex{Client{login + server.address(), events.options()}, stock, brief};
    mutex.lock();
    server.kill();
    for (const Event::Kind kind : {Event::Kind::renewal_failed, Event::Kind::lost}) {
        const Event event = events.await_first(kind);
        EXPECT_FALSE(mentions(event.server + event.detail, password));
    }
    mutex.unlock();
    expect_hidden(trying(mutex));
    expect_hidden(connecting(login + server.address()));
}

}  // namespace
}  // namespace faults
