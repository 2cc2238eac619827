// Remembers which names were busy a moment ago, so that asking for one can skip the SET that would fail.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <redlock/detail/base/clock.hpp>
#include <string_view>

namespace redlock::detail {

/// A hint of fixed size: names may push each other out, which costs a request and nothing else.
class BusyNames {
public:
    [[nodiscard]] bool contains(std::string_view name, Instant now) const noexcept {
        if (!sightings_) return false;
        const std::size_t hash = hash_of(name);
        const Sighting& sighting = (*sightings_)[hash % size];
        return sighting.hash == hash && now < sighting.until;
    }

    void add(std::string_view name, Instant now) {
        if (!sightings_) sightings_ = std::make_unique<std::array<Sighting, size>>();
        const std::size_t hash = hash_of(name);
        (*sightings_)[hash % size] = {hash, now + memory};
    }

    void remove(std::string_view name) noexcept {
        if (contains(name, Instant{})) (*sightings_)[hash_of(name) % size] = {};
    }

private:
    struct Sighting {
        std::size_t hash = 0;
        Instant until{};
    };

    static constexpr std::size_t size = 256;
    static constexpr Millis memory{50};

    static std::size_t hash_of(std::string_view name) noexcept { return std::hash<std::string_view>{}(name); }

    std::unique_ptr<std::array<Sighting, size>> sightings_;
};

}  // namespace redlock::detail
