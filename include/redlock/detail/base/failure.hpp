// Why something did not work, before it is known whether a caller will hear of it.
#pragma once

#include <redlock/detail/base/text.hpp>
#include <redlock/error.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace redlock::detail {

enum class Retry { may_help, is_futile };

class Failure : public std::runtime_error {
public:
    Failure(Errc code, Retry retry, const std::string& text)
        : std::runtime_error{text}, code_{code}, retry_{retry} {}

    [[nodiscard]] Errc code() const noexcept { return code_; }
    [[nodiscard]] bool transient() const noexcept { return retry_ == Retry::may_help; }

    [[nodiscard]] bool is_outage() const noexcept { return transient() && code_ == Errc::unreachable; }

    /// The same failure, with the server that it came from in front.
    [[nodiscard]] Failure at(std::string_view server) const {
        return {code_, retry_, concat({server, ": ", what()})};
    }

    /// What the user of a client, or of the lock `name`, is to catch.
    [[nodiscard]] Error to_error() const { return {code_, concat({"redlock: ", what()})}; }
    [[nodiscard]] Error to_error(std::string_view name) const {
        return {code_, concat({"redlock: ", quote(name), " on ", what()})};
    }

private:
    Errc code_;
    Retry retry_;
};

[[nodiscard]] inline Failure outage(const std::string& text) {
    return {Errc::unreachable, Retry::may_help, text};
}

[[noreturn]] inline void refuse_argument(std::string_view why) {
    throw std::invalid_argument{concat({"redlock: ", why})};
}

}  // namespace redlock::detail
