// flock(1) across hosts: runs a program under a lock on the server in REDIS_URL, or shows or breaks a lock.
//
// The program gets a process group of its own, so it cannot read the terminal. If the lock is lost the whole
// group is killed at once, since the next holder may be only milliseconds away.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <sysexits.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <redlock/mutex.hpp>
#include <span>
#include <stop_token>
#include <string_view>

#include "example.hpp"

namespace {

using Words = std::span<char*>;  // A tail of argv, so a null pointer follows it.

constexpr const char* usage = R"(Usage: with_lock run [--wait MS] [--ttl MS] NAME PROGRAM [ARGUMENT]...
       with_lock show NAME
       with_lock break NAME TOKEN

run exits with the program's status, or with 75 if the lock was busy or lost, or 69 if Redis failed.
show exits with 1 if the lock is free. break does so unless TOKEN, which show prints, still held it.)";

std::chrono::milliseconds milliseconds(std::string_view text) {
    unsigned count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    if (error != std::errc{} || end != text.end()) throw std::invalid_argument{usage};
    return std::chrono::milliseconds{count};
}

pid_t start(Words command, const sigset_t& signal_mask) {
    const pid_t child = fork();
    if (child < 0) throw std::system_error{errno, std::generic_category(), "fork"};
    setpgid(child, child);  // On both sides, so that it is done whichever runs first.
    if (child > 0) return child;

    prctl(PR_SET_PDEATHSIG, SIGKILL);  // Nobody would renew the lock.
    sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
    execvp(command.front(), command.data());
    const int status = errno == ENOENT ? 127 : 126;
    std::perror(command.front());
    _exit(status);
}

// Runs the program to its end, passing signals on to it, and returns its status as a shell would.
int supervise(Words command, const std::stop_token& lost) {
    sigset_t signals{};
    sigset_t original{};
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&signals, number);
    pthread_sigmask(SIG_BLOCK, &signals, &original);

    const pid_t child = start(command, original);
    const std::stop_callback on_loss{lost, [child] { kill(-child, SIGKILL); }};
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        const int number = sigwaitinfo(&signals, nullptr);
        if (number > 0 && number != SIGCHLD) kill(-child, number);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run(Words words) {
    auto wait = std::chrono::milliseconds::max();
    redlock::Options options;
    for (; words.size() >= 2 && std::string_view{words[0]}.starts_with("--"); words = words.subspan(2)) {
        const std::string_view option = words[0];
        if (option != "--wait" && option != "--ttl") throw std::invalid_argument{usage};
        (option == "--wait" ? wait : options.ttl) = milliseconds(words[1]);
    }
    if (words.size() < 2) throw std::invalid_argument{usage};

    redlock::Mutex mutex{redlock::Client{example::redis_url()}, words[0], options};
    if (!(wait.count() == 0 ? mutex.try_lock() : mutex.try_lock_for(wait))) {
        std::cerr << words[0] << " is busy\n";
        return EX_TEMPFAIL;
    }
    const int status = supervise(words.subspan(1), mutex.lost());
    return mutex.unlock_checked() == redlock::Release::lost ? EX_TEMPFAIL : status;
}

int show(std::string_view name) {
    const redlock::LockInfo lock = redlock::Client{example::redis_url()}.inspect(name);
    if (!lock.held) {
        std::cout << "free\n";
        return EXIT_FAILURE;
    }
    std::cout << "token " << lock.token << '\n';
    if (lock.pid) std::cout << "host " << lock.host << "\npid " << *lock.pid << '\n';
    if (lock.time_left) std::cout << "left " << lock.time_left->count() << " ms\n";
    std::cout << "waiters " << lock.waiters << '\n';
    return EXIT_SUCCESS;
}

int break_lock(std::string_view name, std::string_view token) {
    const redlock::Client redis{example::redis_url()};
    const redlock::LockInfo lock = redis.inspect(name);
    if (lock.token == token && redis.break_lock(lock)) return EXIT_SUCCESS;
    std::cerr << "that token does not hold " << name << '\n';
    return EXIT_FAILURE;
}

}  // namespace

int main(int argc, char** argv) try {
    const Words words{argv, argv + argc};
    const std::string_view verb = words.size() > 1 ? words[1] : "";
    if (verb == "run") return run(words.subspan(2));
    if (verb == "show" && words.size() == 3) return show(words[2]);
    if (verb == "break" && words.size() == 4) return break_lock(words[2], words[3]);
    throw std::invalid_argument{usage};
} catch (const std::invalid_argument& error) {
    std::cerr << error.what() << '\n';
    return EX_USAGE;
} catch (const std::system_error& error) {
    std::cerr << error.what() << '\n';
    return EX_UNAVAILABLE;
}
