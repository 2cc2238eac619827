#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>

namespace bench {

/// Counts durations from 1 µs to over a minute, in buckets 2% wide. Holds no pointer, so it can be shared.
class Histogram {
public:
    using Microseconds = std::chrono::duration<double, std::micro>;

    void add(Microseconds duration, std::uint32_t times = 1) {
        const auto bucket = static_cast<std::size_t>(std::log(std::max(duration.count(), 1.0)) / log_width);
        counts_.at(std::min(bucket, counts_.size() - 1)) += times;
    }

    void add(const Histogram& other) {
        std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
    }

    [[nodiscard]] std::uint32_t size() const { return std::accumulate(counts_.begin(), counts_.end(), 0U); }

    /// The duration that `fraction` of the samples do not exceed.
    [[nodiscard]] Microseconds quantile(double fraction) const {
        const double rank = fraction * size();
        std::size_t bucket = 0;
        for (std::uint32_t seen = counts_.front(); seen < rank; seen += counts_.at(bucket)) {
            ++bucket;
        }
        return Microseconds{std::exp((static_cast<double>(bucket) + 0.5) * log_width)};
    }

private:
    static constexpr double log_width = 0.02;

    std::array<std::uint32_t, 920> counts_{};
};

}  // namespace bench
