// Spare connections, for when a few threads call at once.
//
// On the shared connection, each of their replies would have to pass through whichever thread is reading.
// Many threads make up for that by sharing writes and reads, but a few are better off with a connection each.
// A lane is one more connection to each server, which one thread at a time polls by itself.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <redlock/detail/wire/reactor.hpp>
#include <utility>

namespace redlock::detail {

inline constexpr std::size_t max_lanes = 7;

/// Decides whether a lane would pay.
class LanePolicy {
public:
    /// For a caller who finds others `sharing` the usual connection, and others `on_lanes`.
    [[nodiscard]] bool favours(std::size_t sharing, std::size_t on_lanes) noexcept {
        if (sharing + on_lanes > max_lanes) streak_ = 0;
        return sharing > 0 && sharing + on_lanes <= max_lanes && ++streak_ >= least_streak;
    }

    /// Threads that keep waiting in the server's queues are a quarter faster without lanes.
    void saw_hand_over() noexcept { streak_ = 0; }

private:
    /// A chance meeting, or the start of a crowd, is not worth a connection.
    static constexpr std::size_t least_streak = 64;

    std::size_t streak_ = 0;
};

class Lane {
public:
    explicit Lane(std::size_t index) : index_{index} {}

    [[nodiscard]] std::size_t index() const noexcept { return index_; }
    [[nodiscard]] Poller& poller() noexcept { return poller_; }

    void request_queued() noexcept { ++unanswered_; }

    void request_ended() noexcept {
        if (--unanswered_ == 0 && polling_) poller_.interrupt();  // Another thread has ended it.
    }

private:
    friend class Lanes;

    std::size_t index_;
    Poller poller_;
    std::size_t unanswered_ = 0;
    bool taken_ = false;
    bool polling_ = false;
};

/// Every member needs the reactor locked.
class Lanes {
public:
    explicit Lanes(Reactor& reactor) noexcept : reactor_{reactor} {}

    [[nodiscard]] LanePolicy& policy() noexcept { return policy_; }

    /// The lane that the request now being sent may take, or null.
    [[nodiscard]] Lane* offered() const noexcept { return offered_; }

    /// Calls `send` with a lane on offer, if one would pay, and waits out whatever took it. Such a request
    /// cannot be cancelled, and is not ordered with those on the shared connection.
    template <class Send>
    void offer(Instant deadline, Send send) {
        Lane* const lane = policy_.favours(reactor_.callers(), taken_) ? free_lane() : nullptr;
        if (lane == nullptr) return send();
        const Stay stay{*this, *lane};
        send();
        offered_ = nullptr;
        while (lane->unanswered_ > 0 && Clock::now() < deadline) poll(*lane, deadline);
    }

private:
    struct Stay {
        Stay(Lanes& all, Lane& one) noexcept : lanes{all}, lane{one} {
            lanes.offered_ = &lane;
            lane.taken_ = true;
            ++lanes.taken_;
        }
        Stay(const Stay&) = delete;
        Stay& operator=(const Stay&) = delete;

        ~Stay() {
            lanes.offered_ = nullptr;
            lane.taken_ = false;
            --lanes.taken_;
        }

        Lanes& lanes;
        Lane& lane;
    };

    [[nodiscard]] Lane* free_lane() {
        std::size_t index = 0;
        while (lanes_[index] && lanes_[index]->taken_) ++index;
        try {
            if (!lanes_[index]) lanes_[index] = std::make_unique<Lane>(index);
        } catch (const Failure&) {
            return nullptr;  // Out of descriptors: the shared connection will do.
        }
        return lanes_[index].get();
    }

    void poll(Lane& lane, Instant deadline) {
        reactor_.flush();
        reactor_.hand_off();
        if (lane.unanswered_ == 0) return;
        lane.polling_ = true;
        reactor_.wait_on(lane.poller_, std::min(deadline, reactor_.schedule().next()), true);
        lane.polling_ = false;
        lane.poller_.dispatch();
        reactor_.schedule().run(Clock::now());
    }

    Reactor& reactor_;
    LanePolicy policy_;
    std::array<std::unique_ptr<Lane>, max_lanes> lanes_;
    std::size_t taken_ = 0;
    Lane* offered_ = nullptr;
};

}  // namespace redlock::detail
