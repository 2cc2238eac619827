#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "support/eventually.hpp"
#include "support/janitor.hpp"

namespace support {

using Arguments = std::vector<std::string>;

/// Owns a child process, and kills it when destroyed. A copy inherited through fork() leaves it alone.
class Process {
public:
    explicit Process(pid_t pid) : pid_{pid} {}
    Process(Process&& other) noexcept;
    Process& operator=(Process&& other) noexcept;
    ~Process();

    [[nodiscard]] pid_t pid() const { return pid_; }
    [[nodiscard]] bool running();

    void signal(int number);
    /// Returns once the process has stopped.
    void stop();
    void resume();
    /// Returns once the process is gone.
    void kill();
    /// The exit code, or 128 plus the fatal signal. Throws if the process still runs after `timeout`.
    int wait(std::chrono::milliseconds timeout = patience);

private:
    void reap(int flags);

    pid_t pid_;
    pid_t parent_ = ::getpid();
    std::optional<int> status_;
};

struct SpawnOptions {
    int input = -1;   ///< A descriptor for stdin; /dev/null if negative.
    int output = -1;  ///< The same for stdout and stderr.
    pid_t group = janitor_group();
};

/// Starts a program from PATH, with no shell and none of this process's other descriptors.
[[nodiscard]] pid_t spawn(Arguments command, const SpawnOptions& options = {});

/// A running program whose stdout and stderr are kept.
class Program : public Process {
public:
    explicit Program(const Arguments& command) : Program{command, scratch_directory() + "/output"} {}

    /// All that it has printed so far.
    [[nodiscard]] std::string output() const;

private:
    Program(const Arguments& command, std::string output_file);

    std::string output_file_;
};

struct Finished {
    int status;
    std::string output;
};

/// Runs a program to its end.
[[nodiscard]] Finished run(const Arguments& command, std::chrono::milliseconds timeout = patience);

/// The same, but a failure throws an error with the program's output.
void run_checked(const Arguments& command);

/// The value of an environment variable, or `otherwise`.
[[nodiscard]] std::string environment(const char* name, const char* otherwise);

}  // namespace support
