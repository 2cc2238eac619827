// Reads what a server says in INFO replication.
#pragma once

#include <algorithm>
#include <cstddef>
#include <redlock/detail/base/text.hpp>
#include <redlock/detail/route/info.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

/// What a replica is known by, to its master as well as to sentinels and Cluster nodes.
[[nodiscard]] inline std::string replica_name(std::string_view host, std::string_view port) {
    return concat({host, ":", port});
}

struct AttachedReplica {
    std::string name{};
    bool online = false;   ///< It has its first copy of the data, so WAIT counts it.
    long long offset = 0;  ///< How much of the master's stream it has acknowledged.
};

struct Replication {
    bool is_replica = false;
    bool has_backlog = false;  ///< It has replicas, or had some within repl-backlog-ttl.
    long long offset = 0;
    std::string promotion{};  ///< Different after each promotion of this server, and empty before the first.
    std::vector<AttachedReplica> attached{};  ///< The one that is furthest ahead comes first.
};

/// `fields` is as in `ip=10.0.0.2,port=6379,state=online,offset=120,lag=0`.
[[nodiscard]] inline AttachedReplica read_attached_replica(std::string_view fields) {
    AttachedReplica replica;
    std::string_view host;
    std::string_view port;
    while (!fields.empty()) {
        std::string_view value = cut(fields, ',');
        const std::string_view key = cut(value, '=');
        if (key == "ip") host = value;
        if (key == "port") port = value;
        if (key == "state") replica.online = value == "online";
        if (key == "offset") replica.offset = to_number(value).value_or(0);
    }
    replica.name = replica_name(host, port);
    return replica;
}

[[nodiscard]] inline Replication read_replication(std::string_view info) {
    Replication replication;
    std::vector<AttachedReplica>& attached = replication.attached;
    while (!info.empty()) {
        const auto [key, value] = cut_info_line(info);
        if (key == "role") {
            replication.is_replica = value != "master";
        } else if (key == "repl_backlog_active") {
            replication.has_backlog = value == "1";
        } else if (key == "master_repl_offset") {
            replication.offset = to_number(value).value_or(0);
        } else if (key == "master_replid2" && value.find_first_not_of('0') != std::string_view::npos) {
            replication.promotion = value;
        } else if (key.starts_with("slave") && to_number(key.substr(5))) {
            attached.push_back(read_attached_replica(value));
        }
    }
    std::ranges::sort(attached,
                      [](const AttachedReplica& a, const AttachedReplica& b) { return a.offset > b.offset; });
    // Replicas behind one NAT share an address. Each still needs a name, so that it is missed when it leaves.
    for (std::size_t later = 1; later < attached.size(); ++later) {
        for (std::size_t earlier = 0; earlier < later; ++earlier) {
            if (attached[later].name == attached[earlier].name) attached[later].name += '+';
        }
    }
    return replication;
}

}  // namespace redlock::detail
