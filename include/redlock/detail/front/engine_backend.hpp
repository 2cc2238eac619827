// The calls that a backend offers besides its locks: an operator's, and a condition variable's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <redlock/detail/front/lock_object.hpp>
#include <redlock/detail/lease/exchange.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

template <class = void>
class EngineBackend final : public Backend {
public:
    explicit EngineBackend(std::shared_ptr<Engine> engine) noexcept : engine_{std::move(engine)} {}

    /// The program may be about to end while a handler that has yet to return keeps the engine alive. So the
    /// releases that were left to that handler are written now.
    ~EngineBackend() override {
        if (engine_->inherited()) return;
        const Section section{engine_->loop};
        engine_->loop.flush();
    }

    [[nodiscard]] std::unique_ptr<Lockable> make(Primitive primitive, std::vector<std::string> names,
                                                 const Options& options, std::ptrdiff_t permits) override {
        check_options(options);
        std::ranges::sort(names);
        names.erase(std::ranges::unique(names).begin(), names.end());
        if (names.empty() || names.size() > max_names) {
            refuse_argument(concat({"a MultiMutex needs from 1 to ", std::to_string(max_names),
                                    " names, not ", std::to_string(names.size())}));
        }
        LockSpec common{
            {}, options, permits > 0 ? Access::permit : Access::exclusive, static_cast<int>(permits)};
        common.options.fair = options.fair && !engine_->context.route->is_quorum();
        SharedSpecs specs = make_specs(std::move(names), common);
        common.access = Access::reader;
        SharedSpecs reading =
            primitive == Primitive::shared_mutex ? make_specs({specs->front().name}, common) : nullptr;
        return std::make_unique<LockObject<>>(engine_, primitive, std::move(specs), std::move(reading));
    }

    [[nodiscard]] LockInfo inspect(std::string_view name) override {
        check_name(name);
        return read_info(name, ReplyView{ask(requests::inspect(name, requests::OnData::fail), name)});
    }

    [[nodiscard]] std::vector<LockInfo> list(std::string_view prefix) override {
        if (!prefix.empty()) check_name(prefix);
        Connect connect{engine_->context};
        engine_->run(connect, {});
        std::vector<std::string> masters;
        {
            const Section section{engine_->loop};
            masters = engine_->context.route->a_name_on_each_master();
        }
        std::vector<LockInfo> locks;
        for (const std::string& master : masters) {
            std::string cursor = "0";
            do {
                const Reply page = ask(requests::scan(master, cursor, prefix), {});
                add_locks(ReplyView{page}[1], locks);
                cursor = ReplyView{page}[0].text();
            } while (cursor != "0" && !cursor.empty());
        }
        // SCAN may give a key twice.
        std::sort(locks.begin(), locks.end(),
                  [](const LockInfo& a, const LockInfo& b) { return a.name < b.name; });
        const auto same = [](const LockInfo& a, const LockInfo& b) { return a.name == b.name; };
        locks.erase(std::unique(locks.begin(), locks.end(), same), locks.end());
        return locks;
    }

    /// A release that was resent could not say whether it did anything. So it is sent once, on a connection
    /// that has just proved to work.
    bool break_lock(const LockInfo& inspected) override {
        check_name(inspected.name);
        if (!inspected.held || !inspect(inspected.name).held) return false;
        return ReplyView{
            ask(requests::release({inspected.name}, inspected.token), inspected.name, Resend::unsafe)}
            .affirms();
    }

    void notify(std::string_view name, Audience audience) override {
        Query query{engine_->context,
                    {requests::notify(condition_spec(name), audience == Audience::all ? "all" : "one")},
                    engine_->context.outage_timeout,
                    Resend::safe};
        engine_->run(query, name);
    }

    bool await_notification(std::string_view name, Wait wait, const std::function<void()>& unlock) override {
        engine_->refuse_if_inherited();
        Claim<> claim{engine_->context, std::make_shared<const LockSpec>(condition_spec(name)),
                      deadlines_for(engine_->context, wait)};
        const CancelProcedure cancel{*engine_, claim};
        const std::stop_callback on_stop{wait.stop, cancel};
        Blocker blocker{engine_->loop};
        bool has_place = false;
        {
            const Section section{engine_->loop};
            engine_->loop.start_background();
            claim.start(blocker);
            has_place = blocker.await_place(claim);
        }
        std::exception_ptr error;
        try {
            if (has_place) unlock();
        } catch (...) {
            error = std::current_exception();
            cancel();
        }
        {
            const Section section{engine_->loop};
            blocker.await(claim);
        }
        throw_if_failed(error ? error : claim.error(), name);
        return claim.notified();
    }

private:
    [[nodiscard]] static SharedSpecs make_specs(std::vector<std::string> names, const LockSpec& common) {
        const auto specs = std::make_shared<std::vector<LockSpec>>(names.size(), common);
        for (std::size_t index = 0; index < names.size(); ++index) {
            check_name(names[index]);
            (*specs)[index].name = std::move(names[index]);
        }
        return specs;
    }

    [[nodiscard]] static LockSpec condition_spec(std::string_view name) {
        return {side_key(name, "condition"), {}, Access::listener};
    }

    [[nodiscard]] static LockInfo read_info(std::string_view name, ReplyView facts) {
        Signer signer = signer_of(facts[1].text());
        LockInfo info{.name = std::string{name},
                      .held = facts[0].number() > 0,
                      .holders = static_cast<std::size_t>(facts[0].number()),
                      .token = std::string{facts[1].text()},
                      .host = std::move(signer.host),
                      .pid = signer.pid,
                      .waiters = static_cast<std::size_t>(facts[3].number())};
        if (facts[2].number() >= 0) info.time_left = Millis{facts[2].number()};
        return info;
    }

    void add_locks(ReplyView keys, std::vector<LockInfo>& locks) {
        std::vector<Request> questions;
        questions.reserve(keys.size());
        for (std::size_t index = 0; index < keys.size(); ++index) {
            questions.push_back(requests::inspect(keys[index].text(), requests::OnData::see_nothing));
        }
        const std::vector<Reply> replies = ask_all(std::move(questions), {}, Resend::safe);
        for (std::size_t index = 0; index < keys.size(); ++index) {
            LockInfo info = read_info(keys[index].text(), ReplyView{replies[index]});
            if (info.pid) locks.push_back(std::move(info));
        }
    }

    [[nodiscard]] std::vector<Reply> ask_all(std::vector<Request> questions, std::string_view name,
                                             Resend resend) {
        Query query{engine_->context, std::move(questions), engine_->context.command_timeout, resend};
        engine_->run(query, name);
        return std::move(query.replies());
    }

    [[nodiscard]] Reply ask(const Request& question, std::string_view name, Resend resend = Resend::safe) {
        return std::move(ask_all({question}, name, resend).front());
    }

    std::shared_ptr<Engine> engine_;
};

}  // namespace redlock::detail
