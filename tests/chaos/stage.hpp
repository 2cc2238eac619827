// A deployment, and what can go wrong with it.
#pragma once

#include <functional>
#include <memory>

#include "chaos/crew.hpp"
#include "support/server.hpp"

namespace chaos {

/// Lets some time pass, in which a worker may be stopped or killed as well.
using Meanwhile = std::function<void()>;

struct Fault {
    std::string name;
    /// Breaks something, calls `meanwhile`, and returns once it is mended.
    std::function<void(Dice& dice, const Meanwhile& meanwhile)> strike;
};

class Stage {
public:
    virtual ~Stage() = default;

    [[nodiscard]] virtual Destination destination() = 0;
    [[nodiscard]] virtual std::vector<Fault> faults() = 0;
    /// Every server that stores keys.
    [[nodiscard]] virtual std::vector<support::Server*> servers() = 0;
    /// The server that decides about `name`, or one of those that do.
    [[nodiscard]] virtual support::Server& master_of(std::size_t name) = 0;
    [[nodiscard]] virtual std::vector<Wipe> wipes() const { return {}; }
};

[[nodiscard]] std::unique_ptr<Stage> one_server(support::Transport transport, support::Data after_a_crash);
[[nodiscard]] std::unique_ptr<Stage> quorum();
[[nodiscard]] std::unique_ptr<Stage> sentinel();
[[nodiscard]] std::unique_ptr<Stage> cluster();

/// The faults that any deployment can suffer without a proxy.
[[nodiscard]] std::vector<Fault> server_faults(Stage& stage);

}  // namespace chaos
