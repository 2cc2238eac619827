#pragma once

#include <sys/types.h>

#include <chrono>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bench {

/// The processor time that a process has used, in the kernel too.
[[nodiscard]] inline std::chrono::nanoseconds cpu_time(pid_t process) {
    clockid_t clock{};
    timespec time{};
    if (::clock_getcpuclockid(process, &clock) != 0 || ::clock_gettime(clock, &time) != 0) {
        throw std::runtime_error{"process " + std::to_string(process) + " has ended"};
    }
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

[[nodiscard]] inline double own_status(std::string_view label) {
    std::ifstream status{"/proc/self/status"};
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with(label)) {
            return std::stod(line.substr(label.size()));
        }
    }
    throw std::runtime_error{"/proc/self/status lacks " + std::string{label}};
}

[[nodiscard]] inline double own_threads() { return own_status("Threads:"); }

/// Resident heap and stacks, without the program's code.
[[nodiscard]] inline double own_bytes() { return own_status("RssAnon:") * 1024; }

}  // namespace bench
