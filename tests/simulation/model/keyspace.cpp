#include "simulation/model/keyspace.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <stdexcept>

namespace model {
namespace {

using std::chrono::milliseconds;

/// Ends a command with an error reply.
struct Refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

constexpr const char* wrong_type = "WRONGTYPE Operation against a key holding the wrong kind of value";

long long integer_in(std::string_view word) {
    if (const std::optional<long long> number = parse_integer(word)) return *number;
    throw Refusal{"ERR value is not an integer or out of range"};
}

double score_in(std::string_view word) {
    if (const std::optional<long long> number = parse_integer(word)) return static_cast<double>(*number);
    const std::string text{word};
    char* end = nullptr;
    const double score = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0') throw Refusal{"ERR value is not a valid float"};
    return score;
}

Reply score_reply(double score) {
    std::array<char, 32> digits{};
    return bulk(
        {digits.data(), std::to_chars(digits.begin(), digits.end(), score, std::chars_format::fixed).ptr});
}

bool is_live(const Entry& entry, WallTime now) {
    return !entry.expiry || std::chrono::floor<milliseconds>(now) <= *entry.expiry;
}

SortedSet::iterator find_member(SortedSet& set, std::string_view member) {
    return std::ranges::find_if(set, [member](const auto& each) { return each.second == member; });
}

}  // namespace

struct Keyspace::Commands {
    static Entry* find(Keyspace& keys, std::string_view key) {
        const auto found = keys.entries_.find(key);
        if (found == keys.entries_.end()) return nullptr;
        if (is_live(found->second, keys.now_)) return &found->second;
        keys.entries_.erase(found);
        return nullptr;
    }

    static bool erase(Keyspace& keys, std::string_view key) {
        if (find(keys, key) == nullptr) return false;
        keys.entries_.erase(keys.entries_.find(key));
        keys.written_.emplace_back(key);
        return true;
    }

    /// The key's value for writing to: a new, empty one if there was none.
    template <class T>
    static T& open(Keyspace& keys, std::string_view key) {
        Entry* entry = find(keys, key);
        if (entry == nullptr) entry = &keys.entries_.emplace(key, Entry{T{}}).first->second;
        return std::get<T>(entry->value);
    }

    /// Runs `Body` with the value of the command's key, or null, unless the key holds another type.
    template <class T, Reply (*Body)(Keyspace&, Words, T*)>
    static Reply on(Keyspace& keys, Words words) {
        Entry* const entry = find(keys, words[1]);
        T* const value = entry == nullptr ? nullptr : std::get_if<T>(&entry->value);
        return entry != nullptr && value == nullptr ? error(wrong_type) : Body(keys, words, value);
    }

    /// Ends a command that removes members. A collection that is left empty is deleted.
    template <class T, class Condition>
    static Reply remove_if(Keyspace& keys, std::string_view key, T* collection, Condition condition) {
        const auto removed = collection == nullptr ? 0 : std::erase_if(*collection, condition);
        if (removed > 0) keys.written_.emplace_back(key);
        if (removed > 0 && collection->empty()) erase(keys, key);
        return integer(static_cast<long long>(removed));
    }

    static bool is_listed(std::string_view member, Words words) {
        return std::find(words.begin() + 2, words.end(), member) != words.end();
    }

    static Reply get(Keyspace&, Words, std::string* value) {
        return value != nullptr ? bulk(*value) : Reply{};
    }

    static Reply mget(Keyspace& keys, Words words) {
        Reply values = array();
        for (const std::string_view key : words.subspan(1)) {
            Entry* const entry = find(keys, key);
            values.elements.push_back(
                get(keys, words, entry == nullptr ? nullptr : std::get_if<std::string>(&entry->value)));
        }
        return values;
    }

    static Reply set(Keyspace& keys, Words words) {
        Entry entry{std::string{words[2]}};
        const Entry* const former = find(keys, words[1]);
        bool allowed = true;
        for (std::size_t at = 3; at < words.size(); ++at) {
            const bool relative = is_keyword(words[at], "PX");
            if (is_keyword(words[at], "NX")) {
                allowed = former == nullptr;
            } else if (is_keyword(words[at], "KEEPTTL")) {
                entry.expiry = former == nullptr ? std::nullopt : former->expiry;
            } else if ((relative || is_keyword(words[at], "PXAT")) && at + 1 < words.size()) {
                const milliseconds time{integer_in(words[++at])};
                if (time.count() <= 0) return error("ERR invalid expire time in 'set' command");
                entry.expiry = relative ? keys.now_ + time : time;
            } else {
                unsupported(words);
            }
        }
        if (!allowed) return {};
        keys.entries_.insert_or_assign(keys.written_.emplace_back(words[1]), std::move(entry));
        return status("OK");
    }

    static Reply incr(Keyspace& keys, Words words, std::string* value) {
        const long long next = (value == nullptr ? 0 : integer_in(*value)) + 1;
        open<std::string>(keys, keys.written_.emplace_back(words[1])) = std::to_string(next);
        return integer(next);
    }

    static Reply del(Keyspace& keys, Words words) {
        return integer(
            std::count_if(words.begin() + 1, words.end(), [&](auto key) { return erase(keys, key); }));
    }

    static Reply exists(Keyspace& keys, Words words) {
        return integer(
            std::count_if(words.begin() + 1, words.end(), [&](auto key) { return find(keys, key); }));
    }

    static Reply type(Keyspace& keys, Words words) {
        constexpr std::array names{"string", "hash", "zset"};
        const Entry* const entry = find(keys, words[1]);
        return status(entry == nullptr ? "none" : names.at(entry->value.index()));
    }

    static Reply pttl(Keyspace& keys, Words words) {
        const Entry* const entry = find(keys, words[1]);
        if (entry == nullptr) return integer(-2);
        return integer(entry->expiry ? (*entry->expiry - keys.now_).count() : -1);
    }

    static Reply pexpire(Keyspace& keys, Words words) {
        const bool only_later = words.size() == 4 && is_keyword(words[3], "GT");
        if (words.size() > 3 && !only_later) unsupported(words);
        const milliseconds origin = is_keyword(words[0], "PEXPIREAT") ? milliseconds{} : keys.now_;
        const milliseconds expiry = origin + milliseconds{integer_in(words[2])};
        Entry* const entry = find(keys, words[1]);
        if (entry == nullptr || (only_later && (!entry->expiry || expiry <= *entry->expiry))) {
            return integer(0);
        }
        entry->expiry = expiry;
        keys.written_.emplace_back(words[1]);
        if (expiry <= keys.now_) erase(keys, words[1]);
        return integer(1);
    }

    static Reply hget(Keyspace&, Words words, Hash* hash) {
        if (hash == nullptr) return {};
        const auto found = hash->find(words[2]);
        return found == hash->end() ? Reply{} : bulk(found->second);
    }

    static Reply hset(Keyspace& keys, Words words, Hash*) {
        if (words.size() != 4) unsupported(words);
        Hash& hash = open<Hash>(keys, keys.written_.emplace_back(words[1]));
        return integer(hash.insert_or_assign(std::string{words[2]}, words[3]).second ? 1 : 0);
    }

    static Reply hdel(Keyspace& keys, Words words, Hash* hash) {
        return remove_if(keys, words[1], hash,
                         [&](const auto& each) { return is_listed(each.first, words); });
    }

    static Reply zadd(Keyspace& keys, Words words, SortedSet*) {
        const bool only_new = is_keyword(words[2], "NX");
        const bool only_greater = is_keyword(words[2], "GT");
        const Words pairs = words.subspan(only_new || only_greater ? 3 : 2);
        if (pairs.size() % 2 != 0) unsupported(words);
        SortedSet given;
        for (std::size_t at = 0; at < pairs.size(); at += 2) {
            given.emplace_back(score_in(pairs[at]), pairs[at + 1]);
        }

        auto& set = open<SortedSet>(keys, words[1]);
        const std::size_t former_size = set.size();
        for (auto& member : given) {
            if (const auto old = find_member(set, member.second); old != set.end()) {
                if (only_new || member.first == old->first || (only_greater && member.first < old->first)) {
                    continue;
                }
                set.erase(old);
            }
            const auto place = std::ranges::lower_bound(set, member);
            set.insert(place, std::move(member));
            keys.written_.emplace_back(words[1]);
        }
        return integer(static_cast<long long>(set.size() - former_size));
    }

    static Reply zrem(Keyspace& keys, Words words, SortedSet* set) {
        return remove_if(keys, words[1], set,
                         [&](const auto& each) { return is_listed(each.second, words); });
    }

    static Reply zremrangebyscore(Keyspace& keys, Words words, SortedSet* set) {
        const double least = score_in(words[2]);
        const double most = score_in(words[3]);
        return remove_if(keys, words[1], set,
                         [&](const auto& each) { return least <= each.first && each.first <= most; });
    }

    static Reply zscore(Keyspace&, Words words, SortedSet* set) {
        if (set == nullptr) return {};
        const auto found = find_member(*set, words[2]);
        return found == set->end() ? Reply{} : score_reply(found->first);
    }

    static Reply zcard(Keyspace&, Words, SortedSet* set) {
        return integer(set == nullptr ? 0 : std::ssize(*set));
    }

    static Reply zrange(Keyspace&, Words words, SortedSet* set) {
        const bool with_scores = words.size() == 5 && is_keyword(words[4], "WITHSCORES");
        if (words.size() > 4 && !with_scores) unsupported(words);
        const long long size = set == nullptr ? 0 : std::ssize(*set);
        const auto index_in = [size](std::string_view word) {
            const long long index = integer_in(word);
            return index < 0 ? index + size : index;
        };
        Reply members = array();
        const long long last = std::min(index_in(words[3]), size - 1);
        for (long long at = std::max(index_in(words[2]), 0LL); set != nullptr && at <= last; ++at) {
            const auto& [score, member] = (*set)[static_cast<std::size_t>(at)];
            members.elements.push_back(bulk(member));
            if (with_scores) members.elements.push_back(score_reply(score));
        }
        return members;
    }
};

const Keyspace::Command* Keyspace::command(std::string_view name) {
    using C = Commands;
    static constexpr auto table = std::to_array<Command>({
        {"GET", 2, false, C::on<std::string, C::get>},
        {"SET", 3, true, C::set},
        {"TYPE", 2, false, C::type},
        {"PTTL", 2, false, C::pttl},
        {"PEXPIRE", 3, true, C::pexpire},
        {"ZRANGE", 4, false, C::on<SortedSet, C::zrange>},
        {"HGET", 3, false, C::on<Hash, C::hget>},
        {"ZADD", 4, true, C::on<SortedSet, C::zadd>},
        {"ZREM", 3, true, C::on<SortedSet, C::zrem>},
        {"ZSCORE", 3, false, C::on<SortedSet, C::zscore>},
        {"ZCARD", 2, false, C::on<SortedSet, C::zcard>},
        {"ZREMRANGEBYSCORE", 4, true, C::on<SortedSet, C::zremrangebyscore>},
        {"HSET", 4, true, C::on<Hash, C::hset>},
        {"HDEL", 3, true, C::on<Hash, C::hdel>},
        {"DEL", 2, true, C::del},
        {"EXISTS", 2, false, C::exists},
        {"MGET", 2, false, C::mget},
        {"INCR", 2, true, C::on<std::string, C::incr>},
        {"PEXPIREAT", 3, true, C::pexpire},
    });
    for (const Command& each : table) {
        if (is_keyword(name, each.name)) return &each;
    }
    return nullptr;
}

Reply Keyspace::run(const Command& command, Words words, WallTime now) {
    if (words.size() < command.least_words) return error("ERR wrong number of arguments");
    now_ = std::chrono::floor<milliseconds>(now);
    try {
        return command.run(*this, words);
    } catch (const Refusal& refusal) {
        return error(refusal.what());
    }
}

std::vector<std::string> Keyspace::keys(WallTime now) const {
    std::vector<std::string> live;
    for (const auto& [key, entry] : entries_) {
        if (is_live(entry, now)) live.push_back(key);
    }
    return live;
}

const Entry* Keyspace::peek(std::string_view key, WallTime now) const {
    const auto found = entries_.find(key);
    return found != entries_.end() && is_live(found->second, now) ? &found->second : nullptr;
}

std::vector<Change> Keyspace::take_changes() {
    std::vector<Change> changes;
    for (std::string& key : written_) {
        if (!changes.empty() && changes.back().key == key) continue;
        const auto found = entries_.find(key);
        changes.push_back(
            {std::move(key), found == entries_.end() ? std::nullopt : std::optional{found->second}});
    }
    written_.clear();
    return changes;
}

void Keyspace::apply(const Change& change) {
    if (change.entry) {
        entries_.insert_or_assign(change.key, *change.entry);
    } else {
        entries_.erase(change.key);
    }
}

}  // namespace model
