// One command or script call about one lock.
#pragma once

#include <cstddef>
#include <memory>
#include <redlock/detail/base/clock.hpp>
#include <redlock/detail/script/script.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::detail {

struct Request {
    /// Null for the plain SET that takes a free lock.
    Script* script = nullptr;
    /// The first is the lock's own, and decides where the request goes.
    std::vector<std::string> keys{};
    std::vector<std::string> arguments{};
    /// The script does its essential work with the first key alone, which a migrating slot always allows.
    bool first_key_suffices = false;
    /// The TTL of the new lease that it asks for, or zero.
    Millis grants{};
    /// Set once its release may be on the way. Resending it then could take the lock after that release.
    mutable bool withdrawn = false;
};

using SharedRequest = std::shared_ptr<const Request>;

/// How to spell a request on one try.
struct Spelling {
    bool with_source = false;
    bool first_key_only = false;
};

/// The words of a request, which must outlive them.
class Spelled {
public:
    Spelled(const Request& request, Spelling spelling) {
        const std::size_t keys = spelling.first_key_only ? 1 : request.keys.size();
        words_.reserve(3 + keys + request.arguments.size());
        if (request.script == nullptr) {
            words_.emplace_back("SET");
        } else {
            if (spelling.with_source) source_ = request.script->source();
            words_.emplace_back(spelling.with_source ? "EVAL" : "EVALSHA");
            words_.push_back(spelling.with_source ? source_ : request.script->digest());
            words_.push_back(std::string_view{"0123"}.substr(keys, 1));
        }
        for (std::size_t index = 0; index < keys; ++index) words_.emplace_back(request.keys[index]);
        for (const std::string& argument : request.arguments) words_.emplace_back(argument);
    }
    Spelled(const Spelled&) = delete;
    Spelled& operator=(const Spelled&) = delete;
    ~Spelled() = default;

    [[nodiscard]] const std::vector<std::string_view>& words() const noexcept { return words_; }

private:
    std::string source_;
    std::vector<std::string_view> words_;
};

}  // namespace redlock::detail
