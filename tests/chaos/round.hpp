// One round: workers contend on a stage while faults strike, and then everything is checked.
#pragma once

#include "chaos/stage.hpp"

namespace chaos {

struct Plan {
    std::uint64_t seed = 1;
    std::chrono::microseconds longest_hold = 5ms;  ///< Outside faults. Shorter holds take more CPU.
    Flaw flaw = Flaw::none;
    std::chrono::milliseconds patience = support::patience;  ///< For locking to resume and keys to expire.
};

using Counts = std::map<std::string, std::size_t>;

class Round {
public:
    /// Starts the workers. What happens is added to `counts`.
    Round(Stage& stage, const Plan& plan, Counts& counts);

    /// Strikes with every fault once, in a random order, and goes on until `duration` has passed.
    void suffer(std::chrono::milliseconds duration);
    /// Checks that locking has resumed, ends the workers, and audits what they did and what they left.
    [[nodiscard]] Findings conclude();

    /// The faults so far, one a line, with their times on the clock of the findings.
    [[nodiscard]] const std::string& history() const { return history_; }

private:
    void strike(const Fault& fault);
    void note(const std::string& fault);
    [[nodiscard]] std::vector<Fault> worker_faults();
    void expect_progress();
    void expect_everything_to_resume();
    void expect_keys_to_expire();
    void audit();
    void count_holds();

    Stage& stage_;
    Plan plan_;
    Counts& counts_;
    Dice dice_{plan_.seed};
    Findings findings_;
    std::string history_;
    Crew crew_;
};

}  // namespace chaos
