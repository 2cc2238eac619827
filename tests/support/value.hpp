#pragma once

#include <string>
#include <vector>

namespace support {

/// A reply from a server.
struct Value {
    std::string text{};  ///< A string, a status, or the message of an error.
    long long integer = 0;
    bool nil = false;
    bool error = false;
    std::vector<Value> elements{};
};

}  // namespace support
