#pragma once

#include <ostream>
#include <string_view>

#include "figure.hpp"

namespace bench {

/// Prints figures as they arrive, one a line.
class Table {
public:
    explicit Table(std::ostream& out) : out_{out} {}

    void add(std::string_view case_name, const Figures& figures);
    void add_failure(std::string_view case_name, std::string_view reason);

    /// Prints the totals, unless the table is empty.
    void finish();

    [[nodiscard]] bool has_failures() const { return failed_ > 0; }

private:
    void begin_case();

    std::ostream& out_;
    int cases_ = 0;
    int failed_ = 0;
    int met_ = 0;
    int missed_ = 0;
};

}  // namespace bench
