#include "support/proxy.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "support/link.hpp"

namespace support {
namespace {

void end_link(Link& link, Then then) {
    if (then == Then::close) {
        link.wind_down();
    } else {
        link.silence();
    }
}

}  // namespace

struct Proxy::State {
    using Clock = Link::Clock;

    /// A fault that waits for its request. `strike` says whether the request is still forwarded.
    struct Trap {
        std::string text;
        std::function<bool(Link&)> strike;
    };

    State(const Server& server, Port port, int target)
        : network{server.network()},
          scheme_and_host{server.url().substr(0, server.url().rfind(':') + 1)},
          listener{std::move(port)},
          server_port{target},
          server_host{server.host()} {}

    /// Applies a change between two turns of the relay, and wakes it to act on the change.
    void change(const std::function<void()>& apply) {
        const std::scoped_lock guard{mutex};
        apply();
        ::eventfd_write(alarm.get(), 1);
    }

    void relay() {
        // Signals that a test sends to its process are meant for the code under test.
        sigset_t signals{};
        ::sigfillset(&signals);
        ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);

        std::unique_lock guard{mutex};
        while (!stopping) {
            std::erase_if(links, std::mem_fn(&Link::closed));
            accept_clients();
            for (Link& link : links) {
                pump(link);
            }
            sleep(guard);
        }
    }

    void accept_clients() {
        while (std::optional<Incoming> client = listener.accept()) {
            ++connections;
            // With no server, the link finds that side hung up and closes the client's.
            Link& link = links.emplace_back(std::move(*client),
                                            connect_to(server_port).value_or(Descriptor{-1}), server_host);
            link.obey(topology);
            if (swallowing) {
                link.silence();
            }
        }
    }

    void obey(const Topology& changed) {
        accept_clients();
        topology = changed;
        for (const Host host : topology.client_hosts) listener.serve(host);
        for (Link& link : links) link.obey(topology);
    }

    void pump(Link& link) {
        for (std::string& request : link.read_requests()) {
            ++requests;
            if (link.passes_requests() && survives_traps(link, request)) {
                link.forward(std::move(request), Clock::now() + delay);
            }
        }
        link.read_replies(Clock::now() + delay);
        link.write();
    }

    bool survives_traps(Link& link, const std::string& request) {
        const auto trap = std::ranges::find_if(
            traps, [&request](const Trap& candidate) { return request.contains(candidate.text); });
        if (trap == traps.end()) {
            return true;
        }
        const bool survives = trap->strike(link);
        traps.erase(trap);
        return survives;
    }

    void sleep(std::unique_lock<std::mutex>& guard) {
        std::vector<pollfd> sockets{{alarm.get(), POLLIN, 0}};
        listener.watch(sockets);
        auto wake = Clock::now() + std::chrono::milliseconds{999};
        for (const Link& link : links) {
            link.watch(sockets, wake);
        }
        const timespec timeout{0, std::max(std::chrono::nanoseconds{0}, wake - Clock::now()).count()};
        guard.unlock();
        ::ppoll(sockets.data(), sockets.size(), &timeout, nullptr);
        eventfd_t rings = 0;
        ::eventfd_read(alarm.get(), &rings);
        guard.lock();
    }

    Network* const network;
    const std::string scheme_and_host;
    const Descriptor alarm{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};

    std::mutex mutex;
    Listener listener;
    int server_port;
    Host server_host;
    Topology topology;
    std::list<Link> links;
    std::vector<Trap> traps;
    std::chrono::microseconds delay{0};
    bool swallowing = false;
    bool stopping = false;
    long long requests = 0;
    long long connections = 0;
    std::thread thread;
};

Proxy::Proxy(const Server& server) : Proxy{server, Port{}, server.own_port()} {}

Proxy::Proxy(const Server& server, Port port, int target)
    : state_{std::make_unique<State>(server, std::move(port), target)} {
    if (state_->network != nullptr) {
        state_->network->watch(
            this, [this](const Topology& topology) { state_->change([&] { state_->obey(topology); }); });
    }
    accept();
    state_->thread = std::thread{&State::relay, state_.get()};
}

Proxy::~Proxy() {
    if (::getpid() != owner_) {
        // The thread does not exist in a forked child, and the sockets are the parent's.
        [[maybe_unused]] static const State* volatile abandoned = state_.release();
        return;
    }
    if (state_->network != nullptr) state_->network->unwatch(this);
    refuse();
    cut();
    state_->change([this] { state_->stopping = true; });
    state_->thread.join();
}

int Proxy::port() const { return state_->listener.port(); }

std::string Proxy::url() const { return state_->scheme_and_host + std::to_string(port()); }

void Proxy::lead_to(const Server& server) {
    state_->change([&] {
        state_->accept_clients();
        state_->server_port = server.own_port();
        state_->server_host = server.host();
    });
}

void Proxy::cut() {
    state_->change([this] {
        state_->accept_clients();
        std::ranges::for_each(state_->links, &Link::cut);
    });
}

void Proxy::refuse() {
    state_->change([this] {
        state_->accept_clients();
        state_->listener.close();
    });
}

void Proxy::accept() {
    state_->change([this] { state_->listener.open(); });
}

void Proxy::swallow_open() {
    state_->change([this] {
        state_->accept_clients();
        std::ranges::for_each(state_->links, &Link::silence);
    });
}

void Proxy::swallow() {
    state_->change([this] { state_->swallowing = true; });
    swallow_open();
}

void Proxy::delay(std::chrono::microseconds each_way) {
    state_->change([&] { state_->delay = each_way; });
}

void Proxy::drop_request(const std::string& text, Then then) {
    const auto strike = [then](Link& link) {
        end_link(link, then);
        return false;
    };
    state_->change([&] { state_->traps.push_back({text, strike}); });
}

void Proxy::drop_reply(const std::string& text, Then then) {
    const auto strike = [then](Link& link) {
        end_link(link, then);
        return true;
    };
    state_->change([&] { state_->traps.push_back({text, strike}); });
}

void Proxy::hold_request(const std::string& text) {
    const auto strike = [](Link& link) {
        link.hold();
        return true;
    };
    state_->change([&] { state_->traps.push_back({text, strike}); });
}

void Proxy::release() {
    state_->change([this] { std::ranges::for_each(state_->links, &Link::release); });
}

bool Proxy::armed() const {
    const std::scoped_lock guard{state_->mutex};
    return !state_->traps.empty();
}

void Proxy::heal() {
    state_->change([this] {
        state_->traps.clear();
        state_->delay = {};
        state_->swallowing = false;
        for (Link& link : state_->links) {
            link.release();
            if (link.silent()) {
                link.cut();
            }
        }
    });
    accept();
}

long long Proxy::requests() const {
    const std::scoped_lock guard{state_->mutex};
    return state_->requests;
}

long long Proxy::connections() const {
    const std::scoped_lock guard{state_->mutex};
    return state_->connections;
}

long long Proxy::open_connections() const {
    const std::scoped_lock guard{state_->mutex};
    return std::ranges::count(state_->links, false, &Link::closed);
}

}  // namespace support
