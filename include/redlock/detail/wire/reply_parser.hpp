// hiredis's parser, held to the limits on a reply's size.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <new>
#include <redlock/detail/base/failure.hpp>
#include <redlock/detail/base/limits.hpp>
#include <redlock/detail/wire/reply.hpp>
#include <string_view>

namespace redlock::detail {

class ReplyParser {
public:
    ReplyParser() : reader_{::redisReaderCreate()} {
        if (!reader_) throw std::bad_alloc{};
        // hiredis allocates an array for whatever length the peer announces.
        static const redisReplyObjectFunctions standard = *reader_->fn;
        functions_ = standard;
        functions_.createArray = [](const redisReadTask* task, auto elements) -> void* {
            const bool fits = static_cast<std::size_t>(elements) <= max_reply_elements;
            return fits ? standard.createArray(task, elements) : nullptr;
        };
        reader_->fn = &functions_;
    }
    ReplyParser(const ReplyParser&) = delete;
    ReplyParser& operator=(const ReplyParser&) = delete;
    ~ReplyParser() = default;

    void feed(std::string_view bytes) {
        ::redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
        fed_ += bytes.size();
    }

    /// The next whole reply, or null. Throws a Failure for bytes that are not a reply, or too long a one.
    [[nodiscard]] Reply next() {
        void* made = nullptr;
        const bool parsed = ::redisReaderGetReply(reader_.get(), &made) == REDIS_OK;
        Reply reply{static_cast<redisReply*>(made)};
        const std::size_t beyond = reply ? reader_->len - reader_->pos : 0;
        if (reader_->err == REDIS_ERR_OOM || fed_ - beyond > max_message_bytes) {
            throw Failure{Errc::refused, Retry::is_futile,
                          "a reply is too large: the limit is 64 MiB, and 4,194,304 elements"};
        }
        if (!parsed) {
            throw Failure{Errc::unreachable, Retry::is_futile,
                          concat({"it does not speak the Redis protocol (", std::data(reader_->errstr),
                                  "); check the port, and whether it needs rediss://"})};
        }
        if (reply) fed_ = beyond;
        return reply;
    }

private:
    struct FreeReader {
        void operator()(redisReader* reader) const noexcept { ::redisReaderFree(reader); }
    };

    redisReplyObjectFunctions functions_{};
    std::unique_ptr<redisReader, FreeReader> reader_;
    std::size_t fed_ = 0;  ///< How many bytes have come since the end of the last whole reply.
};

}  // namespace redlock::detail
