// Counts the votes of a quorum's servers on one request.
#pragma once

#include <cstddef>

namespace redlock::detail {

enum class Vote {
    yes,
    young_yes,  ///< A grant from a server that started within the TTL, and may have forgotten a holder.
    no,
    failed,
};

enum class Verdict {
    open,     ///< More votes are needed.
    leaning,  ///< A majority has voted and is split; only the stragglers could still make it a yes.
    yes,
    no,      ///< No majority can say yes, whatever the other servers would say.
    split,   ///< A majority has voted, and not all of it for yes.
    failed,  ///< Too few servers can vote.
};

class Tally {
public:
    explicit Tally(std::size_t servers) noexcept : servers_{servers} {}

    void add(Vote vote) noexcept {
        if (vote == Vote::yes) ++yes_;
        if (vote == Vote::young_yes) ++young_;
        if (vote == Vote::no) ++no_;
        if (vote == Vote::failed) ++failed_;
    }

    [[nodiscard]] std::size_t majority() const noexcept { return servers_ / 2 + 1; }
    [[nodiscard]] std::size_t answered() const noexcept { return yes_ + young_ + no_; }
    [[nodiscard]] bool all_said_no() const noexcept { return no_ == servers_; }

    [[nodiscard]] Verdict verdict() const noexcept {
        const std::size_t pending = servers_ - answered() - failed_;
        if (yes_ >= majority() || yes_ + young_ == servers_) return Verdict::yes;
        if (no_ > servers_ - majority()) return Verdict::no;
        if (answered() < majority()) {
            return answered() + pending < majority() ? Verdict::failed : Verdict::open;
        }
        const bool can_win = yes_ + pending >= majority() || no_ + failed_ == 0;
        if (no_ > 0) return can_win ? Verdict::leaning : Verdict::split;
        return can_win ? Verdict::open : Verdict::failed;
    }

private:
    std::size_t servers_;
    std::size_t yes_ = 0;
    std::size_t young_ = 0;
    std::size_t no_ = 0;
    std::size_t failed_ = 0;
};

}  // namespace redlock::detail
