// The servers that a route has heard of. Each connects only when it is first used.
#pragma once

#include <cstddef>
#include <memory>
#include <redlock/detail/route/node.hpp>
#include <utility>
#include <vector>

namespace redlock::detail {

class Nodes {
public:
    [[nodiscard]] std::size_t size() const noexcept { return nodes_.size(); }
    [[nodiscard]] Node& operator[](std::size_t index) const noexcept { return *nodes_[index]; }

    Node& adopt(std::unique_ptr<Node> node) { return *nodes_.emplace_back(std::move(node)); }

    /// Adds the node if it is new.
    Node& at(Network& network, const Address& address) {
        for (const std::unique_ptr<Node>& node : nodes_) {
            if (node->address() == address) return *node;
        }
        return adopt(std::make_unique<Node>(network, address));
    }

private:
    std::vector<std::unique_ptr<Node>> nodes_;
};

}  // namespace redlock::detail
