#include "support/server.hpp"

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "support/certificates.hpp"
#include "support/proxy.hpp"

namespace support {
namespace {

std::string server_program() { return environment("REDIS_SERVER", "redis-server"); }

}  // namespace

bool version_starts_with(const std::string& start) {
    static const std::string version = run({server_program(), "--version"}).output;
    return version.contains(" v=" + start);
}

bool is_redis_6_0() { return version_starts_with("6.0."); }

std::string all_channels() { return is_redis_6_0() ? "on" : "&*"; }

Server::Server(const Arguments& extra, Transport transport, Mode mode, Place place)
    : transport_{transport},
      mode_{mode},
      place_{place},
      port_{mode == Mode::cluster ? Port::with_cluster_bus() : Port{}} {
    if (network() != nullptr) {
        proxy_ = std::make_unique<Proxy>(*this);
        if (mode_ == Mode::cluster) {
            bus_proxy_ = std::make_unique<Proxy>(*this, Port{}, own_port() + cluster_bus_offset);
        }
    }
    configure(extra);
    start();
}

Server::~Server() = default;

int Server::port() const { return proxy_ ? proxy_->port() : own_port(); }

int Server::bus_port() const { return bus_proxy_ ? bus_proxy_->port() : own_port() + cluster_bus_offset; }

std::string Server::address() const { return "127.0.0.1:" + std::to_string(port()); }

std::string Server::url() const {
    return (transport_ == Transport::tls ? "rediss://" : "redis://") + address();
}

Value Server::command(const Arguments& words) const {
    const std::scoped_lock guard{console_mutex_};
    for (int retries = 5;; --retries) {
        try {
            if (!console_ || !console_->usable()) console_.emplace(unix_path());
            return console_->command(words);
        } catch (const HungUp&) {
            if (retries == 0) throw;
        }
    }
}

Value Server::require(const Arguments& words) const {
    Value reply = command(words);
    if (reply.error) {
        throw std::runtime_error{words.front() + " failed on " + address() + ": " + reply.text};
    }
    return reply;
}

std::string Server::info(const std::string& field) const {
    const std::string text = require({"INFO", "all"}).text;
    const std::string label = '\n' + field + ':';
    const std::size_t found = text.find(label);
    if (found == std::string::npos) {
        return "";
    }
    const std::size_t value = found + label.size();
    return text.substr(value, text.find('\r', value) - value);
}

std::string Server::setting(const std::string& name) const {
    return require({"CONFIG", "GET", name}).elements.at(1).text;
}

long long Server::calls(const std::string& name) const {
    const std::string statistics = info("cmdstat_" + name);  // "calls=3,usec=..."
    return statistics.empty() ? 0 : std::stoll(statistics.substr(statistics.find('=') + 1));
}

void Server::freeze() {
    responsive_ = false;
    program_->stop();
}

void Server::thaw() {
    program_->resume();
    responsive_ = program_->running();
}

void Server::kill() {
    responsive_ = false;
    if (proxy_) proxy_->refuse();
    program_->kill();
}

void Server::restart(Data data) {
    if (data == Data::kept && !durable_ && std::filesystem::is_empty(data_directory())) {
        throw std::logic_error{"to keep its data, a server needs support::durable() or a SAVE"};
    }
    kill();
    if (data == Data::lost) {
        std::filesystem::remove_all(data_directory());
    }
    start();
}

// A file rather than a command line, because sentinels record their state in it.
void Server::configure(const Arguments& extra) const {
    std::ofstream file{configuration_file()};
    file << (network() != nullptr ? network_directives() : "bind 127.0.0.1\n") << "unixsocket "
         << std::quoted(unix_path()) << '\n'
         << "dir " << std::quoted(data_directory()) << '\n'
         << Console::user_directive << ' ' << (mode_ == Mode::sentinel ? "&*" : all_channels()) << '\n';
    if (mode_ != Mode::sentinel) {
        file << "save \"\"\nappendfsync no\nrepl-diskless-sync yes\n"
             << "repl-diskless-sync-delay " << (network() != nullptr ? 5 : 0) << '\n';
    }
    if (mode_ == Mode::cluster) {
        file << "cluster-enabled yes\ncluster-config-file " << std::quoted(directory_ + "/nodes.conf")
             << '\n';
    }
    if (transport_ == Transport::tls) {
        file << "port 0\ntls-auth-clients optional\ntls-replication yes\n"
             << (mode_ == Mode::cluster ? "tls-cluster yes\n" : "")  //
             << "tls-ca-cert-file " << std::quoted(certificates().ca.cert_file) << '\n'
             << "tls-cert-file " << std::quoted(certificates().server.cert_file) << '\n'
             << "tls-key-file " << std::quoted(certificates().server.key_file) << '\n'
             << "tls-port " << own_port();
    } else {
        file << "port " << own_port();
    }
    for (const std::string& word : extra) {
        if (word.starts_with("--")) {
            file << '\n' << word.substr(2);
        } else {
            file << ' ' << std::quoted(word);
        }
    }
    file << '\n';
}

std::string Server::network_directives() const {
    std::ostringstream text;
    if (version_starts_with("6.")) {
        // It has no bind-source-addr, and connects from the first address that it listens on.
        text << "bind " << source_address(host()) << " 127.0.0.1\n";
    } else {
        text << "bind 127.0.0.1\nbind-source-addr " << source_address(host()) << '\n';
    }
    if (mode_ == Mode::sentinel) {
        text << "sentinel announce-ip 127.0.0.1\nsentinel announce-port " << port() << '\n';
    } else {
        text << "replica-announce-port " << port() << '\n';
    }
    if (mode_ == Mode::cluster) {
        text << "cluster-announce-ip 127.0.0.1\ncluster-announce-bus-port " << bus_port() << '\n'
             << (transport_ == Transport::tls ? "cluster-announce-tls-port " : "cluster-announce-port ")
             << port() << '\n';
    }
    return text.str();
}

void Server::start() {
    std::filesystem::create_directory(data_directory());
    Arguments command_line{server_program(), configuration_file()};
    if (mode_ == Mode::sentinel) {
        if (is_redis_6_0()) {
            command_line.front() = "redis-server";  // Its own sentinel has no users for a console.
        }
        command_line.emplace_back("--sentinel");
    }
    // Sentinels and Cluster nodes fsync at each step of a failover, so a busy disk would add seconds to one.
    command_line.insert(command_line.begin(), {"env", "LD_PRELOAD=libeatmydata.so"});
    program_.emplace(command_line);
    await("the server on " + address() + " to start", [this] {
        if (!program_->running()) {
            throw std::runtime_error{"the server did not start:\n" + log()};
        }
        try {
            return info("loading") != "1";
        } catch (const std::runtime_error&) {
            return false;  // It does not listen yet.
        }
    });
    if (proxy_) proxy_->accept();
    durable_ = info("aof_enabled") == "1";
    responsive_ = true;
}

}  // namespace support
