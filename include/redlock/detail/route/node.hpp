// One server: the route to a standalone one, and the part that every other route is built from.
#pragma once

#include <array>
#include <cstddef>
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
    Node(Network& network, Address address, std::function<void(Node&)> vet = {})
        : network_{network}, address_{std::move(address)}, vet_{std::move(vet)} {}

    [[nodiscard]] const Address& address() const noexcept { return address_; }
    [[nodiscard]] Link& link() { return pipeline(shared_lane).link(); }
    [[nodiscard]] const ServerFacts& facts() { return pipeline(shared_lane).facts(); }

    /// Connects, to learn at once of a wrong address or login.
    void probe(Completion done) { link().send({"HELLO", "2"}, std::move(done)); }

    void expect_replicas(int count) noexcept { standing_.promotable_replicas = count; }
    void join_cluster() noexcept { standing_.clustered = true; }

    /// Fails every request in flight.
    void disconnect(const Failure& why) {
        for (const std::unique_ptr<Pipeline>& each : pipelines_) {
            if (each) each->link().drop(why);
        }
    }

    void send(SharedRequest request, Completion done) override {
        send(std::move(request), {}, std::move(done));
    }

    void send(SharedRequest request, Detour detour, Completion done) {
        Pipeline& chosen = pipeline(request->lane);
        chosen.send(std::move(request), detour, std::move(done));
    }

    [[nodiscard]] std::optional<Mailbox> mailbox(std::string_view name) override {
        if (!subscriber_) {
            subscriber_.emplace(network_, address_, standing_.clustered ? Channels::per_slot : Channels::one);
        }
        return subscriber_->mailbox(name);
    }

    [[nodiscard]] std::string server(std::string_view /*name*/) const override { return address_.text(); }

private:
    Pipeline& pipeline(std::size_t lane) {
        std::unique_ptr<Pipeline>& slot = pipelines_[lane];
        if (!slot) {
            slot = std::make_unique<Pipeline>(network_, address_, lane, standing_,
                                              [this, lane] { opened(lane); });
        }
        return *slot;
    }

    void opened(std::size_t lane) {
        if (vet_) vet_(*this);
        const std::string& run_id = pipelines_[lane]->facts().run_id;
        standing_.restarted = standing_.restarted || run_id != last_run_id_.value_or(run_id);
        if (last_run_id_ && lane == shared_lane) network_.listener.on_reconnect(address_.text());
        last_run_id_ = run_id;
    }

    Network& network_;
    Address address_;
    std::function<void(Node&)> vet_;
    Standing standing_;
    std::optional<std::string> last_run_id_;
    std::array<std::unique_ptr<Pipeline>, lane_count> pipelines_;
    std::optional<Subscriber> subscriber_;
};

}  // namespace redlock::detail
