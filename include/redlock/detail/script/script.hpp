// A Lua script, and the digest that servers know it by.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

namespace redlock::detail {

/// Constant-initialised and trivially destructible, so that static clients can use it at any time.
class Script {
public:
    using Parts = std::array<std::string_view, 5>;

    explicit constexpr Script(Parts parts) noexcept : parts_{parts} {}

    [[nodiscard]] std::string source() const {
        std::string whole;
        for (const std::string_view part : parts_) whole += part;
        return whole;
    }

    /// Empty until a server has answered SCRIPT LOAD in this process.
    [[nodiscard]] std::string_view digest() const noexcept {
        if (!known_.load(std::memory_order_acquire)) return {};
        return {digest_.data(), digest_.size()};
    }

    /// Takes the text of a reply to SCRIPT LOAD, and ignores one that is no digest.
    void learn_digest(std::string_view reply) noexcept {
        const bool is_digest = reply.size() == digest_.size() &&
                               reply.find_first_not_of("0123456789abcdef") == std::string_view::npos;
        if (!is_digest || claimed_.exchange(true)) return;
        reply.copy(digest_.data(), digest_.size());
        known_.store(true, std::memory_order_release);
    }

private:
    Parts parts_;
    std::array<char, 40> digest_{};
    std::atomic<bool> claimed_{false};
    std::atomic<bool> known_{false};
};

}  // namespace redlock::detail
