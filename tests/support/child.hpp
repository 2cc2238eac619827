#pragma once

#include <functional>
#include <type_traits>

#include "support/process.hpp"

namespace support {

/// Runs a function in a forked process. The exit code is what it returns: 0 if void, 1 if it throws.
///
/// The child ends with _exit(), so it destroys nothing that it inherited unless it calls std::exit().
/// A test's assertions are not heard from there: report through the exit code or a `Shared`.
/// It may start threads under ThreadSanitizer, which checks it fully only if the parent had one thread.
class Child : public Process {
public:
    template <std::invocable Body>
    explicit Child(Body body)
        : Process{fork_into([&body] {
              if constexpr (std::is_void_v<std::invoke_result_t<Body>>) {
                  body();
                  return 0;
              } else {
                  static_assert(std::is_same_v<std::invoke_result_t<Body>, int>, "return an exit code");
                  return body();
              }
          })} {}

private:
    static pid_t fork_into(const std::function<int()>& body);
};

}  // namespace support
