// What can be done with the leases of one acquisition. Everything needs the reactor locked, and throws a
// Failure.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <redlock/detail/base/limits.hpp>
#include <redlock/detail/lease/engine.hpp>
#include <redlock/detail/lease/lease.hpp>
#include <redlock/detail/route/server_error.hpp>
#include <span>
#include <stop_token>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace redlock::detail {

/// Whether a release waits for the server's answer.
enum class Confirm { as_configured, always };

struct Holding {
    Leases leases{};  ///< Empty if nothing is held.
    std::thread::id thread{};

    [[nodiscard]] Access access() const noexcept { return leases.front()->terms().access; }
    [[nodiscard]] Acquisition& acquisition() const noexcept { return leases.front()->acquisition(); }

    [[nodiscard]] bool held() const {
        return !leases.empty() &&
               std::all_of(leases.begin(), leases.end(), [](auto& lease) { return lease->held(); });
    }

    void require_held(const Engine& engine) const {
        if (held()) return;
        if (leases.empty()) {
            throw Failure{Errc::lock_lost, Retry::is_futile,
                          "this client: it is not locked; call lock() first"};
        }
        throw Failure{Errc::lock_lost, Retry::is_futile, "the lease has ended; stop the work, and lock again"}
            .at(engine.route->server(leases.front()->terms().name));
    }

    [[nodiscard]] std::stop_token loss_token() const {
        if (!leases.empty() && acquisition().loss.stop_possible()) return acquisition().loss.get_token();
        std::stop_source source;
        if (!held()) source.request_stop();  // No callback can be registered with it yet.
        for (const std::shared_ptr<Lease>& lease : leases) lease->acquisition().loss = source;
        return source.get_token();
    }

    [[nodiscard]] bool extend(Engine& engine, Millis ttl) const {
        for (const std::shared_ptr<Lease>& lease : leases) {
            if (!held()) break;
            lease->keep_private(ttl);
            const Instant asked = Clock::now();
            const Result result =
                call(engine, *lease, requests::renew(lease->terms(), lease->token(), ttl), Resend::safe);
            lease->record_renewal(result, asked, ttl);
            if (result.failure && held()) throw Failure{*result.failure};
        }
        return held();
    }

    /// Each counter answers with a fence of its own. Where there are several, on a quorum or for many names,
    /// a second round raises them all to the greatest.
    [[nodiscard]] std::uint64_t fence(Engine& engine) const {
        if (!leases.empty() && acquisition().fence != 0) return acquisition().fence;
        std::uint64_t fence = mint_fence(engine, 0);
        if (engine.route->is_quorum() || leases.size() > 1) mint_fence(engine, fence);
        if (acquisition().fence == 0) acquisition().fence = fence;
        return acquisition().fence;
    }

    [[nodiscard]] Reply run_guarded(Engine& engine, std::span<const std::string_view> command) const {
        // The command is never resent, so it must not be written to a connection that is known to be closed.
        engine.reactor.catch_up();
        require_held(engine);
        Lease& lease = *leases.front();
        Result result = call(engine, lease, requests::guarded_command(lease.terms(), lease.token(), command),
                             Resend::unsafe);
        if (result.failure && (result.fate == Fate::unknown || result.fate == Fate::voided)) {
            lease.keep_private();
            throw Failure{
                Errc::outcome_unknown, Retry::is_futile,
                concat({result.failure->what(), "; the command may have run, so check before repeating it"})};
        }
        if (result.failure) throw Failure{*result.failure};
        if (result.view().size() == 0) {
            lease.lose_to_server();
            require_held(engine);
        }
        if (const std::string_view error = result.view()[0].error(); !error.empty()) {
            throw failure_of(error).at(engine.route->server(lease.terms().name));
        }
        Reply reply{std::exchange(result.reply->element[0], nullptr)};
        if (const auto exact = to_number(result.view()[1].text())) reply->integer = *exact;
        return reply;
    }

    Release release(Engine& engine, Confirm confirm) const {
        const bool was_held = held();
        if (--acquisition().depth > 0) return was_held ? Release::released : Release::lost;
        const bool lenient = confirm == Confirm::as_configured;
        std::vector<std::shared_ptr<Releaser::Job>> jobs;
        const auto send = [&] {
            for (const std::shared_ptr<Lease>& lease : leases) {
                if (!(lenient && lease->held() && lease->pass_on())) {
                    jobs.push_back(lease->release(engine.releaser));
                }
            }
        };
        if (lenient && !leases.front()->terms().options.confirm_unlock) {
            send();
            if (!jobs.empty()) engine.reactor.flush();
            return was_held ? Release::unknown : Release::lost;
        }
        const Instant deadline = Clock::now() + engine.command_timeout;
        engine.offer_lane(deadline, send);
        Waker waker;
        Release outcome = was_held ? Release::released : Release::lost;
        for (const std::shared_ptr<Releaser::Job>& job : jobs) {
            const Found found = engine.releaser.await(*job, waker, deadline);
            if (found != Found::lease && outcome != Release::lost) {
                outcome = found == Found::unknown ? Release::unknown : Release::lost;
            }
        }
        return outcome;
    }

private:
    /// Rides out an outage for as long as the lease lasts.
    static Result call(Engine& engine, const Lease& lease, const SharedRequest& request, Resend resend) {
        return engine.call(request, std::min(lease.end(), Clock::now() + engine.outage_timeout), resend);
    }

    std::uint64_t mint_fence(Engine& engine, std::uint64_t floor) const {
        std::uint64_t greatest = 0;
        require_held(engine);
        for (const std::shared_ptr<Lease>& lease : leases) {
            const Result result =
                call(engine, *lease, requests::fence(lease->terms(), lease->token(), floor), Resend::safe);
            if (!result.failure && !result.view().affirms()) lease->lose_to_server();
            require_held(engine);
            if (result.failure) throw Failure{*result.failure};
            greatest = std::max(greatest, static_cast<std::uint64_t>(result.view().number()));
        }
        return greatest;
    }
};

}  // namespace redlock::detail
