// The threads of one client that want a name for themselves. One has the turn: it deals with the server, and
// then holds the lock. The others wait here in arrival order, and cost the server nothing.
#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <redlock/detail/lease/context.hpp>
#include <redlock/detail/lease/wait.hpp>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

namespace redlock::detail {

class Lease;

class LocalQueue {
    struct Seat {
        Waker& waker;
        const Options& options;
        bool wants_news = false;
        bool up_next = false;
        bool called = false;
        std::shared_ptr<Lease> gift{};
    };

    struct Line {
        SharedTerms terms;  ///< Owns the name that the line is filed under.
        bool taken = false;
        /// What the thread with the turn knows: that the lock is held, or that the server is out, or neither.
        bool busy = false;
        std::unique_ptr<Outage> outage;
        std::thread::id holder;
        std::weak_ptr<Lease> lease;
        Instant pass_until{};
        std::list<Seat*> seats;
        std::unique_ptr<std::vector<std::thread::id>> readers;  ///< Null if there are none.
    };

    using Lines = std::unordered_map<std::string_view, Line>;
    using Entry = Lines::value_type;

public:
    /// A name's turn, or a note that this thread reads it. Empty if it is neither.
    class Turn {
    public:
        Turn() = default;
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        Turn(Turn&& other) noexcept { *this = std::move(other); }
        ~Turn() { end(); }

        Turn& operator=(Turn&& other) noexcept {
            std::swap(queue_, other.queue_);
            std::swap(entry_, other.entry_);
            std::swap(reader_, other.reader_);
            return *this;
        }

        explicit operator bool() const noexcept { return entry_ != nullptr; }

        /// The outage that the thread before this one gave up in, if it did.
        [[nodiscard]] const Outage* known_outage() const noexcept {
            return is_exclusive() ? entry_->second.outage.get() : nullptr;
        }

        /// Lets the waiting threads know what the server said last.
        void share_news(const std::optional<Outage>& outage) {
            if (!is_exclusive()) return;
            Line& line = entry_->second;
            line.busy = !outage;
            line.outage = outage ? std::make_unique<Outage>(*outage) : nullptr;
            for (Seat* const seat : line.seats) {
                if (outage || seat->wants_news) queue_->context_.reactor.signal(seat->waker);
            }
        }

        /// The server has granted the lock.
        void won(const std::shared_ptr<Lease>& lease) {
            if (!is_exclusive()) return;
            share_news(std::nullopt);
            entry_->second.lease = lease;
            entry_->second.holder = std::this_thread::get_id();
            entry_->second.pass_until = Clock::now() + local_turn;
        }

        /// Gives the lease, which has this turn, to the next thread if that wants the same and time allows.
        [[nodiscard]] bool pass_on(const Options& options) {
            if (!is_exclusive()) return false;
            Line& line = entry_->second;
            if (line.seats.empty() || line.seats.front()->options != options ||
                Clock::now() >= line.pass_until) {
                return false;
            }
            line.seats.front()->gift = line.lease.lock();
            queue_->call_next(line);
            // The thread after that wakes up during this hold, and not after it.
            if (!line.seats.empty()) {
                line.seats.front()->up_next = true;
                queue_->context_.reactor.signal(line.seats.front()->waker);
            }
            return true;
        }

        void end() noexcept {
            if (entry_ != nullptr) queue_->end_turn(*std::exchange(entry_, nullptr), reader_);
        }

    private:
        friend LocalQueue;

        Turn(LocalQueue& queue, Entry& entry, std::thread::id reader) noexcept
            : queue_{&queue}, entry_{&entry}, reader_{reader} {}

        [[nodiscard]] bool is_exclusive() const noexcept {
            return entry_ != nullptr && reader_ == std::thread::id{};
        }

        LocalQueue* queue_ = nullptr;
        Entry* entry_ = nullptr;
        std::thread::id reader_;
    };

    /// A turn to ask the server in, or the last holder's lease, or neither if the wait ended first.
    struct Outcome {
        Turn turn{};
        std::shared_ptr<Lease> lease{};
    };

    explicit LocalQueue(Context& context) noexcept : context_{context} {}

    /// Empty if another thread has the turn.
    [[nodiscard]] Turn try_turn(const SharedTerms& terms) {
        Entry& entry = line_for(terms);
        return std::exchange(entry.second.taken, true) ? Turn{} : Turn{*this, entry, {}};
    }

    /// After try_turn() has failed. Throws the Failure of the thread with the turn, as if it were this one's.
    [[nodiscard]] Outcome await_turn(const Terms& terms, Caller& caller, const Wait& wait) {
        Entry& entry = *lines_.find(terms.name);
        Line& line = entry.second;
        Seat seat{caller.waker, terms.options};
        const auto place = line.seats.insert(line.seats.end(), &seat);
        std::optional<Failure> failure;
        while (!seat.called && !wait.cancelled()) {
            const Instant now = Clock::now();
            seat.wants_news = now >= wait.give_up;
            const Instant outage_end =
                line.outage ? std::max(caller.began, line.outage->since) + context_.outage_timeout : never;
            if (line.outage && (seat.wants_news || now >= outage_end)) {
                failure = line.outage->last;
            } else if (!line.busy && now >= wait.cutoff) {
                failure = context_.silence(terms.name);
            }
            if (failure || (seat.wants_news && line.busy)) break;
            context_.reactor.sleep(caller.waker,
                                   std::min(outage_end, seat.wants_news ? wait.cutoff : wait.give_up),
                                   std::exchange(seat.up_next, false) ? Signal::imminent : Signal::distant);
        }
        if (!seat.called) line.seats.erase(place);
        if (failure) throw Failure{*failure};
        if (!seat.called) return {};
        if (!seat.gift) return {.turn = Turn{*this, entry, {}}};
        return {.lease = std::move(seat.gift)};
    }

    /// After a gift from await_turn() has proved to be still held.
    void accept_gift(const std::string& name) { lines_.at(name).holder = std::this_thread::get_id(); }

    [[nodiscard]] Turn add_reader(const SharedTerms& terms) {
        Entry& entry = line_for(terms);
        auto& readers = entry.second.readers;
        if (!readers) readers = std::make_unique<std::vector<std::thread::id>>();
        return {*this, entry, readers->emplace_back(std::this_thread::get_id())};
    }

    /// The lease with which this thread alone holds `name`, if it does.
    [[nodiscard]] std::shared_ptr<Lease> own_lease(const std::string& name) const {
        const auto found = lines_.find(name);
        if (found == lines_.end() || found->second.holder != std::this_thread::get_id()) return nullptr;
        return found->second.lease.lock();
    }

    [[nodiscard]] bool is_reading(const std::string& name) const {
        const auto found = lines_.find(name);
        if (found == lines_.end() || !found->second.readers) return false;
        const std::vector<std::thread::id>& readers = *found->second.readers;
        return std::find(readers.begin(), readers.end(), std::this_thread::get_id()) != readers.end();
    }

private:
    Entry& line_for(const SharedTerms& terms) {
        const auto [entry, is_new] = lines_.try_emplace(terms->name);
        if (is_new) entry->second.terms = terms;
        return *entry;
    }

    void call_next(Line& line) {
        Seat& seat = *line.seats.front();
        line.seats.pop_front();
        line.holder = {};
        seat.called = true;
        context_.reactor.signal(seat.waker);
    }

    void end_turn(Entry& entry, std::thread::id reader) noexcept {
        Line& line = entry.second;
        if (reader != std::thread::id{}) {
            line.readers->erase(std::find(line.readers->begin(), line.readers->end(), reader));
            if (line.readers->empty()) line.readers.reset();
        } else {
            line.busy = false;
            line.holder = {};
            line.lease.reset();
            line.taken = !line.seats.empty();
            if (line.taken) call_next(line);
        }
        if (!line.taken) line.outage.reset();
        if (!line.taken && !line.readers) lines_.erase(lines_.find(entry.first));
    }

    Context& context_;
    Lines lines_;
};

}  // namespace redlock::detail
