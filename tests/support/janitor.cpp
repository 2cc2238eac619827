#include "support/janitor.hpp"

#include <fcntl.h>
#include <pthread.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "support/posix.hpp"
#include "support/process.hpp"

namespace support {
namespace {

std::string make_directory_in(const std::filesystem::path& parent) {
    std::string path = parent / "redlock-XXXXXX";
    if (::mkdtemp(path.data()) == nullptr) {
        throw std::system_error{errno, std::generic_category(), "mkdtemp " + path};
    }
    return path;
}

struct Janitor {
    Janitor() : root{make_directory_in(std::filesystem::temp_directory_path())} {
        std::array<int, 2> ends{};
        checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
        const Descriptor input{ends[0]};
        lifeline = ends[1];
        // An orphaned group with a stopped member is sent SIGHUP, which the janitor must survive.
        const char* script = R"(trap '' HUP; read -r _; rm -rf -- "$0"; kill -s KILL 0)";
        group = spawn({"/bin/sh", "-c", script, root}, {.input = input.get(), .group = 0});
        ::pthread_atfork(nullptr, nullptr, [] { ::close(std::exchange(lifeline, -1)); });
    }

    /// The janitor acts when this closes, so only the process that started it may keep it open.
    static inline int lifeline = -1;
    std::string root;
    pid_t group = 0;
};

const Janitor& janitor() {
    static const Janitor instance;
    return instance;
}

}  // namespace

pid_t janitor_group() { return janitor().group; }

std::string scratch_directory() { return make_directory_in(janitor().root); }

}  // namespace support
