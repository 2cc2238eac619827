// The connections to a service's sentinels, and what each of them said last.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <redlock/detail/route/greeting.hpp>
#include <redlock/detail/route/route.hpp>
#include <redlock/detail/route/sentinel_facts.hpp>
#include <redlock/detail/route/survey.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::detail {

template <class = void>
class Sentinels {
public:
    explicit Sentinels(Network& network) : network_{network} {}

    [[nodiscard]] const std::vector<SentinelReport>& reports() const noexcept { return reports_; }

    [[nodiscard]] bool is_listed(const Address& address) const {
        const std::vector<Address>& listed = network_.settings.addresses;
        return std::ranges::find(listed, address) != listed.end();
    }

    /// Those in the URL, which alone say where requests go.
    [[nodiscard]] std::vector<Link*> listed() { return links_to(network_.settings.addresses); }

    /// Those in the URL, and those that they know.
    [[nodiscard]] std::vector<Link*> all() {
        std::vector<Address> addresses = network_.settings.addresses;
        for (const SentinelReport& report : reports_) {
            if (is_listed(report.sentinel)) {
                addresses.insert(addresses.end(), report.peers.begin(), report.peers.end());
            }
        }
        std::erase_if(links_, [&](const std::unique_ptr<Link>& link) {
            return link->unanswered() == 0 &&
                   std::ranges::find(addresses, link->address()) == addresses.end();
        });
        return links_to(addresses);
    }

    /// In the order of SentinelReplies, without the last if no master is known yet.
    [[nodiscard]] std::vector<Words> questions(std::string_view host, std::string_view port) const {
        std::vector<Words> questions;
        for (const std::string_view subcommand :
             {"MASTER", "GET-MASTER-ADDR-BY-NAME", "REPLICAS", "SENTINELS"}) {
            questions.push_back({"SENTINEL", subcommand, network_.settings.service});
        }
        // Epoch 0 gets no vote, and the answer gives the epoch of the last one that did.
        if (!host.empty()) questions.push_back({"SENTINEL", "IS-MASTER-DOWN-BY-ADDR", host, port, "0", "x"});
        return questions;
    }

    [[nodiscard]] std::vector<SentinelReport> read(const Responses& responses) const {
        std::vector<SentinelReport> reports;
        for (const Response& each : responses) {
            const ReplyView vote = each.results.size() > 4 ? each[4] : ReplyView{nullptr};
            if (std::optional<SentinelReport> report =
                    read_report({each[0], each[1], each[2], each[3], vote}, ended_election_)) {
                report->sentinel = each.from;
                report->heard_at = network_.environment.now();
                reports.push_back(*std::move(report));
            }
        }
        return reports;
    }

    /// An election that was aborted leaves its votes standing for good. They cast no doubt after this.
    void set_ended_election(long long epoch) noexcept { ended_election_ = epoch; }

    /// A silent sentinel's last report stands for a while, and for good if all of them are silent.
    void remember(std::vector<SentinelReport> fresh) {
        if (fresh.empty()) return;
        const Instant now = network_.environment.now();
        for (const SentinelReport& old : reports_) {
            const auto replaces = [&](const SentinelReport& report) {
                return report.sentinel == old.sentinel;
            };
            if (now < old.heard_at + memory_span && std::none_of(fresh.begin(), fresh.end(), replaces)) {
                fresh.push_back(old);
            }
        }
        reports_ = std::move(fresh);
    }

    /// Why none of `responses` is a report. A mistake in the set-up comes before an outage.
    [[nodiscard]] Failure explain(const Responses& responses) const {
        Failure failure = outage("no sentinel answers");
        for (const Response& response : responses) {
            if (failure.transient()) failure = explain(response);
        }
        return failure;
    }

private:
    static void verify(std::string_view command, ReplyView reply) {
        try {
            check_greeting(command, reply);
        } catch (const Failure& failure) {
            if (failure.code() != Errc::denied) throw;
            throw Failure{Errc::denied, Retry::is_futile,
                          "the sentinel did not accept the login; give its own as sentinel_user and "
                          "sentinel_password in the URL's query"};
        }
        if (const std::string_view mode = reply.field("mode").text(); !mode.empty() && mode != "sentinel") {
            throw Failure{Errc::refused, Retry::is_futile, "it is not a sentinel; reach it with redis://"};
        }
    }

    [[nodiscard]] Failure explain(const Response& response) const {
        for (const Result& result : response.results) {
            if (result.failure) return *result.failure;
            const std::string_view error = result.view().error();
            if (has_code(error, {"NOPERM"})) return failure_of(error).at(response.from.text());
        }
        return Failure{Errc::refused, Retry::is_futile,
                       concat({"the sentinel knows no service ", quote(network_.settings.service),
                               "; check the name in the URL"})}
            .at(response.from.text());
    }

    [[nodiscard]] std::vector<Link*> links_to(const std::vector<Address>& addresses) {
        std::vector<Link*> links;
        for (const Address& address : addresses) {
            Link* const link = &link_to(address);
            if (std::ranges::find(links, link) == links.end()) links.push_back(link);
        }
        return links;
    }

    Link& link_to(const Address& address) {
        for (const std::unique_ptr<Link>& link : links_) {
            if (link->address() == address) return *link;
        }
        const Settings& settings = network_.settings;
        return *links_.emplace_back(std::make_unique<Link>(
            network_.environment, address, settings.options,
            LinkHooks{.login = &network_.sentinel_login, .greeting = plain_greeting(), .verify = verify}));
    }

    Network& network_;
    std::vector<std::unique_ptr<Link>> links_;
    std::vector<SentinelReport> reports_;
    long long ended_election_ = 0;
};

}  // namespace redlock::detail
