#include "base/error.h"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

#include "base/text.h"

namespace cudaimg {
namespace {

void walk(const std::exception& error, ErrorReport& report, std::string& hints) {
  report.text += fmt::format("{}: {}\n", report.text.empty() ? "error" : "  cause", error.what());
  if (const auto* ours = dynamic_cast<const Error*>(&error)) {
    if (!ours->hint.empty()) hints += fmt::format("  hint: {}\n", ours->hint);
    if (report.exit == Exit::failed) report.exit = ours->exit;
  }
  try {
    std::rethrow_if_nested(error);
  } catch (const std::exception& cause) {
    walk(cause, report, hints);
  }
}

}  // namespace

void throw_errno(std::string_view action, std::string_view subject) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(fmt::format("cannot {} `{}`: {}", action, subject, reason));
}

ErrorReport describe(const std::exception& error) {
  ErrorReport report;
  std::string hints;
  walk(error, report, hints);
  report.text = without_credentials(report.text + hints, UrlQuery::hash);
  return report;
}

}  // namespace cudaimg
