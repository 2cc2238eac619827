#pragma once

#include <sys/types.h>

#include <string>

/// The janitor is a process that outlives this one just long enough to clean up after it, even after a
/// crash. (PR_SET_PDEATHSIG would not do: it fires when the starting *thread* ends, and removes no files.)
namespace support {

/// The process group that the janitor kills.
[[nodiscard]] pid_t janitor_group();

/// Makes a new, empty directory that the janitor removes.
[[nodiscard]] std::string scratch_directory();

}  // namespace support
