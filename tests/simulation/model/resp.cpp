#include "simulation/model/resp.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace model {
namespace {

constexpr std::string_view line_end = "\r\n";

void append_line(std::string& out, char marker, std::string_view line) {
    out.append(1, marker).append(line).append(line_end);
}

/// Takes a line such as "*3" from the front of `bytes`. Empty if the line is incomplete.
std::optional<std::size_t> take_length(std::string_view& bytes, char marker) {
    const std::size_t end = bytes.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    const auto length = bytes.front() == marker ? parse_integer(bytes.substr(1, end - 2)) : std::nullopt;
    if (!length || *length < 0) throw std::runtime_error{"a client sent bytes that are not a command"};
    bytes.remove_prefix(end + 1);
    return static_cast<std::size_t>(*length);
}

std::string abbreviate(std::string_view text) {
    if (text.empty()) return "''";
    if (!text.contains('\n')) return std::string{text};
    return "(" + std::to_string(text.size()) + " bytes)";
}

}  // namespace

void append_reply(std::string& out, const Reply& reply) {
    switch (reply.type) {
        case Reply::Type::nil:
            return append_line(out, '$', "-1");
        case Reply::Type::integer:
            return append_line(out, ':', std::to_string(reply.integer));
        case Reply::Type::status:
            return append_line(out, '+', reply.text);
        case Reply::Type::error:
            return append_line(out, '-', reply.text);
        case Reply::Type::bulk:
            append_line(out, '$', std::to_string(reply.text.size()));
            out.append(reply.text).append(line_end);
            return;
        case Reply::Type::array:
            append_line(out, '*', std::to_string(reply.elements.size()));
            for (const Reply& element : reply.elements) append_reply(out, element);
    }
}

std::size_t parse_command(std::string_view bytes, std::vector<std::string_view>& words) {
    const std::size_t available = bytes.size();
    words.clear();
    const std::optional<std::size_t> count = take_length(bytes, '*');
    if (!count) return 0;
    while (words.size() < *count) {
        const std::optional<std::size_t> length = take_length(bytes, '$');
        if (!length || bytes.size() < *length + line_end.size()) return 0;
        words.push_back(bytes.substr(0, *length));
        bytes.remove_prefix(*length + line_end.size());
    }
    return available - bytes.size();
}

bool is_keyword(std::string_view word, std::string_view keyword) {
    return std::ranges::equal(word, keyword, [](char given, char capital) {
        return given == capital || given == capital + 'a' - 'A';
    });
}

std::optional<long long> parse_integer(std::string_view text) {
    long long value = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (problem != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return value;
}

void unsupported(Words command) {
    throw std::logic_error{"the model server does not implement this command: " + describe(command)};
}

std::string describe(Words command) {
    std::string line;
    for (const std::string_view word : command) line.append(line.empty() ? "" : " ").append(abbreviate(word));
    return line;
}

std::string describe(const Reply& reply) {
    if (reply.type == Reply::Type::nil) return "nil";
    if (reply.type == Reply::Type::integer) return std::to_string(reply.integer);
    if (reply.type != Reply::Type::array) return abbreviate(reply.text);
    std::string line;
    for (const Reply& element : reply.elements) {
        line.append(line.empty() ? "" : ", ").append(describe(element));
    }
    return "[" + line + "]";
}

}  // namespace model
