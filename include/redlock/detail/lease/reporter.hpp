// Tells the application what happens: events, loss signals, and the line on stderr.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <redlock/detail/base/text.hpp>
#include <redlock/detail/lease/courier.hpp>
#include <redlock/event.hpp>
#include <stop_token>
#include <string>
#include <utility>

namespace redlock::detail {

class Reporter {
public:
    using Handler = std::function<void(const Event&)>;

    explicit Reporter(const Handler& handler)
        : handler_{handler ? std::make_shared<const Handler>(handler) : nullptr} {}

    [[nodiscard]] bool listening() const noexcept { return handler_ != nullptr; }

    /// On this thread, which must not have the reactor locked.
    void tell(const Event& event) const noexcept { deliver(handler_.get(), event); }

    /// The rest need the reactor locked, and run the application's code on other threads.
    void post(Event event) {
        if (events_.backlog() >= max_backlog) return;
        events_.post([handler = handler_, event = std::move(event)] { deliver(handler.get(), event); });
    }

    [[nodiscard]] bool idle() const { return events_.backlog() == 0; }

    void signal(std::stop_source source) {
        signals_.post([source = std::move(source)]() mutable { source.request_stop(); });
    }

private:
    /// A handler that hangs must not use up the memory.
    static constexpr std::size_t max_backlog = 1'000'000;

    static void deliver(const Handler* handler, const Event& event) noexcept {
        try {
            if (handler != nullptr) return (*handler)(event);
            const std::string line = concat({"redlock: lost the lock ", quote(event.name), " on ",
                                             event.server, ": ", event.detail, "\n"});
            without_sigpipe([&] { return ::write(STDERR_FILENO, line.data(), line.size()) >= 0; });
        } catch (...) {
            return;  // There is no caller to throw to.
        }
    }

    std::shared_ptr<const Handler> handler_;
    Courier events_{Delivery::in_order};
    Courier signals_{Delivery::promptly};
};

}  // namespace redlock::detail
