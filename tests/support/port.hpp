#pragma once

#include <optional>
#include <vector>

#include "support/posix.hpp"

namespace support {

/// Reserves a free loopback port by binding it without listening. The kernel then gives it to nobody else,
/// a server that sets SO_REUSEADDR can come and go on it, and in between it refuses connections.
class Port {
public:
    Port();
    /// Also reserves the port 10000 above, where a cluster node listens for its peers.
    [[nodiscard]] static Port with_cluster_bus();

    [[nodiscard]] int number() const { return number_; }
    /// A non-blocking socket that is bound to the port, for a server in this process to listen on.
    [[nodiscard]] Descriptor bind() const;

private:
    [[nodiscard]] bool reserve(int number);

    std::vector<Descriptor> reservations_;
    int number_ = 0;
};

/// A blocking socket connected to a loopback port, or nothing if the connection is refused.
[[nodiscard]] std::optional<Descriptor> connect_to(int port);

}  // namespace support
