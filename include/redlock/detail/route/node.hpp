// One server: the route to a standalone one, and the part that every other route is built from.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <redlock/detail/route/pipeline.hpp>
#include <redlock/detail/route/route.hpp>
#include <redlock/detail/route/subscriber.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace redlock::detail {

class Node final : public Route {
public:
    /// `vet` may throw a Failure to reject a server that has passed the usual checks.
    Node(Network& network, const Address& address, std::function<void(Node&)> vet = {})
        : network_{network}, vet_{std::move(vet)}, shared_{network, address, standing_, on_open()} {}

    [[nodiscard]] const Address& address() const noexcept { return shared_.link().address(); }
    [[nodiscard]] Link& link() noexcept { return shared_.link(); }
    [[nodiscard]] const ServerFacts& facts() const noexcept { return shared_.facts(); }

    /// Connects, to learn at once of a wrong address or login.
    void probe(Completion done) { link().send({"HELLO", "2"}, std::move(done)); }

    void expect_replicas(int count) noexcept { standing_.promotable_replicas = count; }
    void join_cluster() noexcept { standing_.clustered = true; }

    /// Fails every request in flight.
    void disconnect(const Failure& why) {
        link().drop(why);
        drop_spares(why);
    }

    void send(SharedRequest request, Completion done) override {
        send(std::move(request), {}, std::move(done));
    }

    void send(SharedRequest request, Detour detour, Completion done) {
        choose_pipeline().send(std::move(request), detour, std::move(done));
    }

    [[nodiscard]] std::optional<Mailbox> mailbox(std::string_view name) override {
        if (!subscriber_) {
            subscriber_.emplace(network_, address(),
                                standing_.clustered ? Channels::per_slot : Channels::one);
        }
        return subscriber_->mailbox(name);
    }

    [[nodiscard]] std::string server(std::string_view /*name*/) const override { return address().text(); }

private:
    /// A lane's connection is opened in the background, so that no caller waits for it or fails with it.
    Pipeline& choose_pipeline() {
        Lane* const lane = network_.lanes.offered();
        if (lane == nullptr || !link().is_open()) return shared_;
        std::unique_ptr<Pipeline>& spare = spares_[lane->index()];
        if (spare && spare->link().is_on_lane()) return *spare;
        if (Clock::now() < next_spare_at_) return shared_;
        if (!spare) spare = std::make_unique<Pipeline>(network_, address(), standing_, nullptr);
        next_spare_at_ = never;
        spare->link().send({"HELLO", "2"}, [this, lane, &opening = *spare](const Result& result) {
            const bool usable = !result.failure && opening.facts().run_id == last_run_id_;
            next_spare_at_ = usable ? Instant{} : Clock::now() + std::chrono::seconds{10};
            if (usable) {
                opening.link().move_to(*lane);
            } else if (!result.failure) {
                opening.link().drop(outage("the address leads to another server now"));
            }
        });
        return shared_;
    }

    void drop_spares(const Failure& why) {
        for (const std::unique_ptr<Pipeline>& spare : spares_) {
            if (spare) spare->link().drop(why);
        }
    }

    [[nodiscard]] std::function<void()> on_open() {
        return [this] { opened(); };
    }

    void opened() {
        if (vet_) vet_(*this);
        const std::optional<std::string> former = std::exchange(last_run_id_, facts().run_id);
        if (!former) return;
        if (former != last_run_id_) {
            standing_.restarted = true;
            drop_spares(outage("it has restarted"));
        }
        network_.listener.on_reconnect(address().text());
    }

    Network& network_;
    std::function<void(Node&)> vet_;
    Standing standing_;
    std::optional<std::string> last_run_id_;
    Pipeline shared_;
    std::array<std::unique_ptr<Pipeline>, max_lanes> spares_;
    Instant next_spare_at_{};
    std::optional<Subscriber> subscriber_;
};

}  // namespace redlock::detail
