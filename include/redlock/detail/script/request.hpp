// One command or script call about one lock.
#pragma once

#include <cstddef>
#include <memory>
#include <redlock/detail/base/clock.hpp>
#include <redlock/detail/base/command.hpp>
#include <redlock/detail/script/script.hpp>
#include <span>
#include <string>
#include <string_view>

namespace redlock::detail {

/// How to spell a request on one try.
struct Spelling {
    bool with_source = false;
    bool first_key_only = false;
};

/// It keeps its words as they go on the wire, so that each try, and each server of a quorum, costs one copy.
class Request {
public:
    /// `script` is null for the plain SET that takes a free lock. `keys` starts with the lock's own.
    Request(Script* script, std::span<const std::string_view> keys,
            std::span<const std::string_view> arguments)
        : script_{script}, key_count_{keys.size()}, argument_count_{arguments.size()} {
        words_.reserve(room_for(keys) + room_for(arguments));
        append_word(words_, keys.front());
        first_key_size_ = keys.front().size();
        first_key_end_ = words_.size();
        for (const std::string_view key : keys.subspan(1)) append_word(words_, key);
        keys_end_ = words_.size();
        for (const std::string_view argument : arguments) append_word(words_, argument);
    }

    [[nodiscard]] Script* script() const noexcept { return script_; }
    [[nodiscard]] bool lacks_digest() const noexcept {
        return script_ != nullptr && script_->digest().empty();
    }

    /// The lock's own key, which decides where the request goes.
    [[nodiscard]] std::string_view first_key() const noexcept {
        return {&words_[first_key_end_ - line_end.size() - first_key_size_], first_key_size_};
    }

    void append_to(std::string& out, Spelling spelling) const {
        const std::size_t keys = spelling.first_key_only ? 1 : key_count_;
        append_length(out, Length::of_command, (script_ == nullptr ? 1 : 3) + keys + argument_count_);
        if (script_ == nullptr) {
            append_word(out, "SET");
        } else {
            append_word(out, spelling.with_source ? "EVAL" : "EVALSHA");
            append_word(out, spelling.with_source ? std::string_view{script_->source()} : script_->digest());
            append_word(out, std::to_string(keys));
        }
        out.append(words_, 0, spelling.first_key_only ? first_key_end_ : keys_end_).append(words_, keys_end_);
    }

    /// The script does its essential work with the first key alone, which a migrating slot always allows.
    bool first_key_suffices = false;
    /// The TTL of the new lease that it asks for, or zero.
    Millis grants{};
    /// Set once its release may be on the way. Resending it then could take the lock after that release.
    mutable bool withdrawn = false;

private:
    static std::size_t room_for(std::span<const std::string_view> words) noexcept {
        std::size_t bytes = 0;
        for (const std::string_view word : words) bytes += word.size() + word_overhead;
        return bytes;
    }

    Script* script_;
    std::size_t key_count_;
    std::size_t argument_count_;
    std::string words_;
    std::size_t first_key_size_ = 0;
    std::size_t first_key_end_ = 0;
    std::size_t keys_end_ = 0;
};

using SharedRequest = std::shared_ptr<const Request>;

}  // namespace redlock::detail
