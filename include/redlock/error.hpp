// What redlock throws when Redis cannot do what was asked. Bad arguments throw std::invalid_argument instead.
//
//     catch (const redlock::Error& error) {
//         if (error.code() == redlock::Errc::unreachable) retry_later();
//     }
//
// what() names the lock, the server, the cause and what to do. It never holds a password.
#pragma once

#include <string>
#include <system_error>
#include <type_traits>

namespace redlock {

enum class Errc {
    unreachable = 1,  ///< No usable server: down, silent, failing over, or just restarted.
    denied,           ///< A password, a permission or a certificate was not accepted.
    unsafe_server,    ///< The server could give a lock to two holders, as a replica or a cache can.
    refused,          ///< The server answered with an error, such as out of memory or a key of another type.
    lock_lost,        ///< The call needs a held lock, and there is none.
    outcome_unknown,  ///< A guarded command may or may not have run.
};

/// Visible, like all process-wide state, so that shared libraries built with hidden symbols have one between
/// them.
[[nodiscard, gnu::visibility("default")]] inline const std::error_category& error_category() {
    struct Category final : std::error_category {
        [[nodiscard]] const char* name() const noexcept override { return "redlock"; }

        [[nodiscard]] std::string message(int code) const override {
            switch (static_cast<Errc>(code)) {
                case Errc::unreachable:
                    return "server unreachable";
                case Errc::denied:
                    return "access denied";
                case Errc::unsafe_server:
                    return "unsafe server";
                case Errc::refused:
                    return "refused";
                case Errc::lock_lost:
                    return "lock lost";
                case Errc::outcome_unknown:
                    return "outcome unknown";
            }
            return "unknown error";
        }
    };
    // Never destroyed: the destructor of a static client may still need it.
    static const auto* const category = new Category;
    return *category;
}

[[nodiscard]] inline std::error_code make_error_code(Errc code) {
    return {static_cast<int>(code), error_category()};
}

class Error : public std::system_error {
public:
    Error(Errc code, const std::string& text) : std::system_error{make_error_code(code), text} {}
};

}  // namespace redlock

template <>
struct std::is_error_code_enum<redlock::Errc> : std::true_type {};
