#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace cudaimg {

/// The program's exit statuses.
enum class Exit {
  done = 0,
  failed = 1,
  invalid = 2,
  faulty_image = 3,
  unsuitable_host = 4,
  no_gpu = 5,
};

/// A failure in the user's terms. Causes are nested exceptions; `hint` is the remedy, if known.
struct Error : std::runtime_error {
  explicit Error(const std::string& message, std::string advice = {}, Exit status = Exit::failed)
      : std::runtime_error(message), hint(std::move(advice)), exit(status) {}
  std::string hint;
  Exit exit;
};

/// The call, the spec or the lock is wrong, or cannot be satisfied.
struct InvalidInput : Error {
  explicit InvalidInput(const std::string& message, std::string advice = {})
      : Error(message, std::move(advice), Exit::invalid) {}
};

/// Throws "cannot <action> `<subject>`: <errno's text>".
[[noreturn]] void throw_errno(std::string_view action, std::string_view subject);

/// Runs `work`, and makes whatever it throws the cause of an Error that says `message`.
template <typename Work>
decltype(auto) with_context(const std::string& message, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const std::exception&) {
    std::throw_with_nested(Error(message));
  }
}

/// The result of `work` for the first of `choices` on which it throws no Error. If there is none,
/// throws the first failure. `choices` must not be empty.
template <typename Choices, typename Work>
auto first_success(const Choices& choices, const Work& work) {
  std::exception_ptr first_failure;
  for (const auto& choice : choices) {
    try {
      return work(choice);
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

struct ErrorReport {
  std::string text;  ///< The message, its causes and hints, with credentials removed.
  Exit exit = Exit::failed;
};
ErrorReport describe(const std::exception& error);

}  // namespace cudaimg
