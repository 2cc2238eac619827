#include "support/console.hpp"

#include <hiredis/hiredis.h>
#include <poll.h>

#include <span>
#include <stdexcept>

namespace support {
namespace {

Value value_of(const redisReply& reply) {
    Value value{.integer = reply.integer,
                .nil = reply.type == REDIS_REPLY_NIL,
                .error = reply.type == REDIS_REPLY_ERROR};
    if (reply.str != nullptr) {
        value.text.assign(reply.str, reply.len);
    }
    for (const redisReply* element : std::span{reply.element, reply.elements}) {
        value.elements.push_back(value_of(*element));
    }
    return value;
}

void throw_if_failed(const redisContext& context) {
    if (context.err != 0) {
        throw std::runtime_error{std::string{"no answer from the test's server: "} + context.errstr};
    }
}

}  // namespace

Console::Console(const std::string& unix_path) : context_{redisConnectUnix(unix_path.c_str()), redisFree} {
    throw_if_failed(*context_);
    redisSetTimeout(context_.get(), {std::chrono::ceil<std::chrono::seconds>(patience).count(), 0});
    command({"AUTH", "console", "any"});
}

bool Console::usable() const {
    pollfd hang_up{context_->fd, POLLIN, 0};
    return owner_ == ::getpid() && context_->err == 0 && ::poll(&hang_up, 1, 0) == 0;
}

Value Console::command(const Arguments& words) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string& word : words) {
        starts.push_back(word.data());
        sizes.push_back(word.size());
    }
    redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), starts.data(), sizes.data());
    return receive();
}

Value Console::receive() {
    void* raw = nullptr;
    redisGetReply(context_.get(), &raw);
    const std::unique_ptr<void, void (*)(void*)> reply{raw, freeReplyObject};
    throw_if_failed(*context_);
    return value_of(*static_cast<const redisReply*>(raw));
}

}  // namespace support
