#include "simulation/twins.hpp"

#include <span>
#include <stdexcept>
#include <utility>

#include "support/eventually.hpp"

namespace simulation {
namespace {

using OwnedReply = std::unique_ptr<redisReply, void (*)(void*)>;

std::string in_resp(const Twins::Command& command) {
    model::Reply words = model::array();
    for (const std::string& word : command) words.elements.push_back(model::bulk(word));
    std::string bytes;
    model::append_reply(bytes, words);
    return bytes;
}

/// The two clocks agree to the millisecond only.
std::string without_microseconds(std::string text) {
    constexpr std::size_t digits_in_a_time = 16;
    const bool is_time = text.size() == digits_in_a_time && model::parse_integer(text);
    return is_time ? text.replace(digits_in_a_time - 3, 3, "...") : text;
}

std::string as_line(const redisReply& reply) {
    const std::string text = reply.str == nullptr ? "" : std::string{reply.str, reply.len};
    if (reply.type == REDIS_REPLY_NIL) return "nil";
    if (reply.type == REDIS_REPLY_INTEGER) return without_microseconds(std::to_string(reply.integer));
    if (reply.type == REDIS_REPLY_ERROR) return "-" + text.substr(0, text.find(' '));
    if (reply.type == REDIS_REPLY_STATUS) return "+" + text;
    if (reply.type == REDIS_REPLY_STRING) return "'" + without_microseconds(text) + "'";
    std::string line;
    for (const redisReply* element : std::span{reply.element, reply.elements}) {
        line += (line.empty() ? "" : " ") + as_line(*element);
    }
    return "[" + line + "]";
}

OwnedReply read_reply(redisContext& context) {
    void* reply = nullptr;
    if (redisGetReply(&context, &reply) != REDIS_OK) throw std::runtime_error{std::data(context.errstr)};
    return {static_cast<redisReply*>(reply), freeReplyObject};
}

model::WallTime read_time(redisContext& context) {
    const OwnedReply time = read_reply(context);
    return std::chrono::seconds{std::stoll(time->element[0]->str)} +
           model::WallTime{std::stoll(time->element[1]->str)};
}

}  // namespace

Twins::Replies Twins::exchange(const std::vector<Command>& batch) {
    std::string bytes;
    for (const Command& command : batch) bytes += in_resp(command);
    const std::string timed = in_resp({"TIME"}) + bytes + in_resp({"TIME"});
    redisContext& real = *connection(commands).real;
    redisAppendFormattedCommand(&real, timed.data(), timed.size());

    Replies replies;
    now_ = read_time(real);
    while (replies.real.size() < batch.size()) replies.real.push_back(as_line(*read_reply(real)));
    using std::chrono::milliseconds;
    replies.simultaneous =
        std::chrono::floor<milliseconds>(read_time(real)) == std::chrono::floor<milliseconds>(now_);
    run_model(commands, bytes, replies);
    return replies;
}

Twins::Replies Twins::subscribe(const std::string& channel) {
    return ask_subscriber({"SUBSCRIBE", channel}, "['subscribe'");
}

Twins::Replies Twins::messages() { return ask_subscriber({"PING"}, "['pong'"); }

void Twins::clear() {
    real_.require({"CLIENT", "KILL", "TYPE", "pubsub"});
    real_.require({"FLUSHALL"});
    real_.require({"SCRIPT", "FLUSH"});
    connections_.erase(subscriber);
    model_.emplace(static_cast<model::Machine&>(*this));
}

void Twins::lead(Twins& replica) {
    replica.real_.require({"REPLICAOF", "127.0.0.1", std::to_string(real_.port())});
    const auto linked = [&] {
        return replica.real_.info("master_link_status") == "up" &&
               real_.info("slave0").contains("state=online");
    };
    if (!support::eventually(linked)) throw std::runtime_error{"the replica did not synchronise"};
    replica.model_->follow({"127.0.0.1", real_.port()});
    replica.model_->load(model_->attach_replica({"127.0.0.1", replica.real_.port()}));
    model_->acknowledge(replica.model_->replication().offset);
    replica_ = &replica;
}

void Twins::freeze_replica() { std::exchange(replica_, nullptr)->real_.freeze(); }

void Twins::promote() {
    real_.require({"REPLICAOF", "NO", "ONE"});
    model_->promote();
}

Twins::Connection& Twins::connection(model::ConnectionId id) {
    Connection& found = connections_[id];
    if (!found.real) found.real.reset(redisConnect("127.0.0.1", real_.port()));
    return found;
}

Twins::Replies Twins::ask_subscriber(const Command& command, const std::string& last) {
    const std::string bytes = in_resp(command);
    redisContext& real = *connection(subscriber).real;
    redisAppendFormattedCommand(&real, bytes.data(), bytes.size());
    Replies replies;
    while (!replies.real.emplace_back(as_line(*read_reply(real))).starts_with(last)) continue;
    run_model(subscriber, bytes, replies);
    return replies;
}

void Twins::run_model(Role role, const std::string& bytes, Replies& replies) {
    // In two pieces, since a command may arrive so.
    const auto cut = random_.between<std::size_t>(0, bytes.size());
    model_->receive(role, bytes.substr(0, cut));
    model_->receive(role, bytes.substr(cut));
    for (const model::Update& update : std::exchange(updates_, {})) {
        if (replica_ == nullptr) break;
        replica_->model_->apply(update);
        model_->acknowledge(update.offset);
    }
    while (wake_after_) {
        now_ += *std::exchange(wake_after_, std::nullopt);
        model_->wake();
    }
    void* reply = nullptr;
    while (redisReaderGetReply(connection(role).model.get(), &reply) == REDIS_OK && reply != nullptr) {
        replies.model.push_back(as_line(*OwnedReply{static_cast<redisReply*>(reply), freeReplyObject}));
    }
}

void Twins::send(model::ConnectionId id, std::string bytes) {
    redisReaderFeed(connection(id).model.get(), bytes.data(), bytes.size());
}

}  // namespace simulation
