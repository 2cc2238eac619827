#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "support/posix.hpp"

namespace support {
namespace {

void redirect(posix_spawn_file_actions_t& actions, int stream, int descriptor) {
    if (descriptor < 0) {
        ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    } else {
        ::posix_spawn_file_actions_adddup2(&actions, descriptor, stream);
    }
}

pid_t spawn_into(const std::string& file, const Arguments& command) {
    const Descriptor output{checked(::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "open")};
    return spawn(command, {.output = output.get()});
}

}  // namespace

Process::Process(Process&& other) noexcept
    : pid_{other.pid_}, parent_{other.parent_}, status_{std::exchange(other.status_, 0)} {}

Process& Process::operator=(Process&& other) noexcept {
    std::swap(pid_, other.pid_);
    std::swap(parent_, other.parent_);
    std::swap(status_, other.status_);
    return *this;
}

Process::~Process() {
    if (::getpid() == parent_) {
        kill();
    }
}

bool Process::running() {
    reap(WNOHANG);
    return !status_;
}

void Process::signal(int number) {
    if (running()) {
        ::kill(pid_, number);
    }
}

void Process::stop() {
    signal(SIGSTOP);
    siginfo_t info{};
    while (::waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WEXITED | WNOWAIT) < 0 &&
           errno == EINTR) {
    }
}

void Process::resume() { signal(SIGCONT); }

void Process::kill() {
    signal(SIGKILL);
    reap(0);
}

int Process::wait(std::chrono::milliseconds timeout) {
    if (!eventually([this] { return !running(); }, timeout)) {
        throw std::runtime_error{"process " + std::to_string(pid_) + " did not end in time"};
    }
    return *status_;
}

void Process::reap(int flags) {
    while (!status_) {
        int status = 0;
        const pid_t ended = ::waitpid(pid_, &status, flags);
        if (ended == pid_) {
            status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        } else if (ended == 0 || errno != EINTR) {
            return;
        }
    }
}

pid_t spawn(Arguments command, const SpawnOptions& options) {
    std::vector<char*> words;
    for (std::string& word : command) {
        words.push_back(word.data());
    }
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    redirect(actions, STDIN_FILENO, options.input);
    redirect(actions, STDOUT_FILENO, options.output);
    redirect(actions, STDERR_FILENO, options.output);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_t attributes{};
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    ::posix_spawnattr_setpgroup(&attributes, options.group);

    pid_t pid = 0;
    const int error =
        ::posix_spawnp(&pid, command.at(0).c_str(), &actions, &attributes, words.data(), environ);
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw std::system_error{error, std::generic_category(), "cannot start " + command.front()};
    }
    return pid;
}

Program::Program(const Arguments& command, std::string output_file)
    : Process{spawn_into(output_file, command)}, output_file_{std::move(output_file)} {}

std::string Program::output() const {
    std::ostringstream text;
    text << std::ifstream{output_file_}.rdbuf();
    return text.str();
}

Finished run(const Arguments& command, std::chrono::milliseconds timeout) {
    Program program{command};
    return {program.wait(timeout), program.output()};
}

void run_checked(const Arguments& command) {
    const Finished finished = run(command);
    if (finished.status != 0) {
        throw std::runtime_error{command.front() + " failed:\n" + finished.output};
    }
}

std::string environment(const char* name, const char* otherwise) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : otherwise;
}

}  // namespace support
