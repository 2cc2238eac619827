#pragma once

#include <deque>
#include <string>
#include <vector>

#include "support/server.hpp"

namespace support {

/// Independent servers, as for a quorum.
class Servers {
public:
    explicit Servers(int count, const Arguments& extra = {}, Transport transport = Transport::plain,
                     Mode mode = Mode::standalone);

    [[nodiscard]] std::vector<std::string> urls() const;

    [[nodiscard]] std::size_t size() const { return servers_.size(); }
    Server& operator[](std::size_t index) { return servers_.at(index); }
    [[nodiscard]] auto begin() { return servers_.begin(); }
    [[nodiscard]] auto end() { return servers_.end(); }

    /// Those that are neither frozen nor killed.
    [[nodiscard]] std::vector<Server*> responsive();
    /// Throws if there is none.
    [[nodiscard]] Server& on_port(int port);
    /// Waits until one of them replicates `master`.
    [[nodiscard]] Server& replica_of(const Server& master);

private:
    std::deque<Server> servers_;
};

/// Whether `replica` has finished its first synchronisation with `master`, and is still connected.
[[nodiscard]] bool replicates(const Server& replica, const Server& master);

/// Empties `master`, and returns once `count` replicas have acknowledged that write.
void await_replicas(const Server& master, int count);

}  // namespace support
