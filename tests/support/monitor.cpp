#include "support/monitor.hpp"

#include <atomic>
#include <string_view>

namespace support {
namespace {

/// Decodes the escape whose backslash is at `at`, and leaves `at` on its last character.
char unescape(const std::string& line, std::size_t& at) {
    const char code = line.at(++at);
    if (code == 'x') {
        at += 2;
        return static_cast<char>(std::stoi(line.substr(at - 1, 2), nullptr, 16));
    }
    const std::size_t control = std::string_view{"nrtab"}.find(code);
    return control == std::string_view::npos ? code : std::string_view{"\n\r\t\a\b"}[control];
}

/// A line reads: 1700000000.000000 [0 127.0.0.1:50000] "GET" "key"
Arguments quoted_words(const std::string& line) {
    Arguments words;
    for (std::size_t at = line.find('"'); at != std::string::npos; at = line.find('"', at + 1)) {
        std::string& word = words.emplace_back();
        while (line.at(++at) != '"') {
            word += line[at] == '\\' ? unescape(line, at) : line[at];
        }
    }
    return words;
}

bool came_through_port(std::string_view line) {
    return line.substr(0, line.find('"')).contains(" 127.0.0.1:");
}

}  // namespace

Monitor::Monitor(const Server& server, Hears hears)
    : server_{server}, hears_{hears}, feed_{server.unix_path()} {
    feed_.command({"MONITOR"});
}

std::vector<Arguments> Monitor::take() {
    static std::atomic<long long> recordings = 0;  // Several monitors may watch one server.
    const Arguments marker{"ECHO", "end of recording " + std::to_string(++recordings)};
    server_.require(marker);
    std::vector<Arguments> commands;
    while (true) {
        const std::string line = feed_.receive().text;
        Arguments words = quoted_words(line);
        if (words == marker) return commands;
        if (hears_ == Hears::all || came_through_port(line)) commands.push_back(std::move(words));
    }
}

}  // namespace support
