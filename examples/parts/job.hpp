// Job: a program, with all of its process group, that cannot outlive its deadline or this process.
//
// A killed or stopped process cannot clean up, so a second one, the watchdog, does. It reads deadlines from a
// pipe, and kills the group when the last one passes or the pipe closes. A process that leaves the group, as
// a daemon does, is no longer part of the job.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipe.hpp"

namespace with_lock {

using Clock = std::chrono::steady_clock;

class Job {
public:
    /// It forks, so call it before making any thread or connection. The program waits for start().
    explicit Job(std::span<const std::string> command) {
        handle(SIGCHLD, SIG_DFL);  // If it were ignored, the program's status would be thrown away.
        group_ = fork_group([&] { become_program({command.begin(), command.end()}); });
        start_.close_reader();
        lifeline_.close_reader();
        watchdog_ = fork_group([&] { become_watchdog(); });
        deadlines_.close_reader();

        handle(SIGPIPE, SIG_IGN);
        handle(SIGCHLD, [](int) {});
        sigset_t child_ended{};
        sigemptyset(&child_ended);
        sigaddset(&child_ended, SIGCHLD);
        pthread_sigmask(SIG_BLOCK, &child_ended, &mask_while_asleep_);
        sigdelset(&mask_while_asleep_, SIGCHLD);
#ifdef __linux__
        // A zombie still counts as one of the group, and a container may have no init to reap it.
        prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
    }

    ~Job() {
        kill();
        if (!status_) waitpid(group_, nullptr, 0);
        if (watchdog_ != 0 && ::kill(watchdog_, SIGKILL) == 0) waitpid(watchdog_, nullptr, 0);
    }

    /// From now on, signals that would end this process go to the job instead.
    void start(std::uint64_t fence, Clock::time_point deadline) noexcept {
        signalled_group = group_;
        for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) handle(number, pass_on);
        // Stopping this process alone would cost the job its lock.
        for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU}) handle(number, SIG_IGN);
        postpone(deadline);
        start_.send(fence);
    }

    /// Moves the deadline, unless it has passed.
    void postpone(Clock::time_point deadline) noexcept {
        if (overdue()) return;
        deadline_ = deadline;
        deadlines_.send(deadline);
    }

    [[nodiscard]] bool overdue() const noexcept { return Clock::now() >= deadline_; }

    /// Any thread may call it.
    void kill() const noexcept {
        if (!ended_) ::kill(-group_, SIGKILL);
    }

    /// The program's status as a shell would give it, if the whole group ends in time.
    [[nodiscard]] std::optional<int> wait_for(Clock::duration timeout) noexcept {
        const Clock::time_point end = Clock::now() + timeout;
        while (!reap()) {
            const std::chrono::nanoseconds left = end - Clock::now();
            if (left.count() <= 0) return std::nullopt;
            // SIGCHLD ends the sleep only for our own children. Once the program has ended, the rest of its
            // group may have other parents, so we have to poll.
            const auto nap =
                (status_ ? std::min<std::chrono::nanoseconds>(left, poll_interval) : left).count();
            const timespec time{nap / std::nano::den, nap % std::nano::den};
            pselect(0, nullptr, nullptr, nullptr, &time, &mask_while_asleep_);
        }
        return status_;
    }

private:
    static constexpr std::chrono::milliseconds poll_interval{50};
    static inline std::atomic<pid_t> signalled_group{0};

    static void handle(int number, void (*handler)(int)) noexcept {
        struct sigaction action{};
        action.sa_handler = handler;
        action.sa_flags = SA_RESTART;
        sigaction(number, &action, nullptr);
    }

    static void pass_on(int number) {
        const int saved = errno;
        if (const pid_t group = signalled_group; group != 0) {
            ::kill(-group, number);
            ::kill(-group, SIGCONT);  // A stopped process would not act on it.
        }
        errno = saved;
    }

    /// Runs `body`, which does not return, in a child that leads a new process group.
    template <class Body>
    pid_t fork_group(const Body& body) {
        const pid_t child = example::checked(fork(), "fork");
        setpgid(child, child);  // On both sides, so that it is done whichever runs first.
        if (child > 0) return child;
        start_.close_writer();
        deadlines_.close_writer();
        lifeline_.close_writer();
        body();
        std::abort();
    }

    [[noreturn]] void become_program(std::vector<std::string> command) const noexcept {
        const std::optional<std::uint64_t> fence = start_.receive();
        if (!fence) _exit(EXIT_FAILURE);
        setenv("REDLOCK_FENCE", std::to_string(*fence).c_str(), 1);
#ifdef __linux__
        // `killall -9 with_lock` kills the watchdog too, so the kernel itself is asked to kill the group when
        // the lifeline closes. That needs a copy of the descriptor which survives exec(). It is numbered 10
        // or more, because shell scripts reuse the lower numbers.
        const int lifeline = fcntl(lifeline_.reader(), F_DUPFD, 10);
        fcntl(lifeline, F_SETOWN, -getpid());
        fcntl(lifeline, F_SETSIG, SIGKILL);
        fcntl(lifeline, F_SETFL, O_ASYNC);
#endif
        pollfd parent{.fd = lifeline_.reader(), .events = POLLIN, .revents = 0};
        if (poll(&parent, 1, 0) > 0) _exit(EXIT_FAILURE);  // It has closed already.

        std::vector<char*> words(command.size() + 1);
        std::ranges::transform(command, words.begin(), [](auto& word) { return word.data(); });
        execvp(words.front(), words.data());
        const int status = errno == ENOENT ? 127 : 126;
        std::perror(("with_lock: " + command.front()).c_str());
        _exit(status);
    }

    [[noreturn]] void become_watchdog() const noexcept {
        sigset_t all{};
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, nullptr);

        for (auto deadline = deadlines_.receive(); deadline;) {
            using std::chrono::milliseconds;
            const auto left = std::clamp<milliseconds>(
                std::chrono::ceil<milliseconds>(*deadline - Clock::now()), {}, std::chrono::hours{1});
            pollfd news{.fd = deadlines_.reader(), .events = POLLIN, .revents = 0};
            if (poll(&news, 1, static_cast<int>(left.count())) > 0) {
                deadline = deadlines_.receive();
            } else if (Clock::now() >= *deadline) {
                break;
            }
        }
        kill();
        _exit(EXIT_SUCCESS);
    }

    /// Collects the children that have ended, and returns whether the whole group has.
    bool reap() noexcept {
        int status = 0;
        for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (child == group_) status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            if (child == watchdog_) watchdog_ = 0;
        }
        if (!status_ || ::kill(-group_, 0) == 0 || errno != ESRCH) return false;
        signalled_group = 0;  // The number may now be given to another group.
        ended_ = true;
        return true;
    }

    example::Pipe<std::uint64_t> start_;
    example::Pipe<Clock::time_point> deadlines_;
    example::Pipe<char> lifeline_;  ///< Nothing is written. It closes when this process ends.
    pid_t group_ = 0;               ///< Also the program's process id.
    pid_t watchdog_ = 0;
    sigset_t mask_while_asleep_{};
    Clock::time_point deadline_ = Clock::time_point::max();
    std::optional<int> status_;
    std::atomic<bool> ended_ = false;
};

}  // namespace with_lock
