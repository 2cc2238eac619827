// Measures what maintenance costs the clients of a deployment.
#pragma once

#include "failover/fixtures.hpp"

namespace failover {

/// The longest that grants may stop during routine maintenance, and in a planned failover.
inline constexpr std::chrono::milliseconds routine_stop = 2s;
inline constexpr std::chrono::milliseconds failover_stop = 3s;

/// One client holds a lock throughout, and another keeps taking and releasing a second one.
template <class Backend>
class Workload {
public:
    Workload(const Backend& holding, const Backend& taking, const Options& options = {})
        : holder_{holding, job, options},
          taker_{taking, job + ":busy", options},
          thread_{[this](const std::stop_token& stop) { keep_taking(stop); }} {
        holder_.lock();
        await_grant();
    }

    /// Checks that `maintenance` costs the holder nothing, and stops grants for at most `limit`.
    void expect_undisturbed(const char* what, std::chrono::milliseconds limit,
                            const std::function<void()>& maintenance) {
        longest_stop_ = 0ms;
        maintenance();
        await_grant();
        testing::Test::RecordProperty(what, std::to_string(longest_stop_.load().count()) + " ms");
        EXPECT_LE(longest_stop_.load().count(), limit.count()) << "milliseconds without a grant: " << what;
        // It asks the server, so a loss that the holder has yet to learn of shows too.
        EXPECT_TRUE(holder_.extend(1s) && holder_.held()) << "the holder lost its lock: " << what;
    }

private:
    // The second of them was asked for after this call began.
    void await_grant() const {
        const int before = grants_;
        await("a grant", [&] { return grants_ >= before + 2; }, 2 * patience);
    }

    void keep_taking(const std::stop_token& stop) {
        Stopwatch since_grant;
        const std::optional<Error> error = error_of([&] {
            while (!stop.stop_requested() && taker_.try_lock_until(stop)) {
                const auto gap =
                    std::chrono::ceil<std::chrono::milliseconds>(std::exchange(since_grant, {}).elapsed());
                if (gap > longest_stop_.load()) longest_stop_ = gap;
                ++grants_;
                EXPECT_NE(taker_.unlock_checked(), Release::lost);
                std::this_thread::sleep_for(20ms);
            }
        });
        if (error) ADD_FAILURE() << "a wait threw: " << error->what();
    }

    Mutex<Backend> holder_;
    Mutex<Backend> taker_;
    std::atomic<int> grants_ = 0;
    std::atomic<std::chrono::milliseconds> longest_stop_{};
    std::jthread thread_;
};

[[nodiscard]] inline Workload<Client> workload_on(const std::string& url) {
    return {Client{url}, Client{url}};
}

/// Longer than a default lease, so that a holder that cannot renew does lose.
inline constexpr std::chrono::milliseconds absence = 11s;

inline void expect_dead_replica_is_harmless(Replicated& deployment, const std::string& url,
                                            std::chrono::milliseconds away = absence) {
    Workload workload = workload_on(url);
    Server& replica = deployment.replica_of(job);
    workload.expect_undisturbed("killed", routine_stop, [&] {
        replica.kill();
        std::this_thread::sleep_for(away);
    });
    workload.expect_undisturbed("restarted", routine_stop, [&] {
        replica.restart();
        deployment.settle();
    });
}

}  // namespace failover
