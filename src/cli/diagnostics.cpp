#include "cli/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/console.h"
#include "base/location.h"
#include "base/process.h"
#include "cli/findings_output.h"

namespace cudaimg {
namespace {

bool in_github_actions() {
  return environment("GITHUB_ACTIONS") == "true";
}

std::string escape_message(std::string text) {
  for (const auto& [from, to] : {std::pair("%", "%25"), {"\r", "%0D"}, {"\n", "%0A"}})
    text = replace_all(std::move(text), from, to);
  return text;
}

std::string escape_property(const std::string& text) {
  return replace_all(replace_all(escape_message(text), ":", "%3A"), ",", "%2C");
}

/// A workflow command. The runner reads them from stderr too, and wants paths from the checkout.
void annotate(Severity severity, const std::string& title, const Location& where,
              std::string_view message) {
  std::string place;
  if (!where.file.empty()) {
    const fs::path file = fs::proximate(where.file, path_variable("GITHUB_WORKSPACE", "."));
    place = fmt::format(",file={},line={}", escape_property(file), where.line);
  }
  print_lines(fmt::format("::{} title={}{}::{}\n", word_for(severity), escape_property(title),
                          place, escape_message(std::string(trim(message)))));
}

/// That of the innermost cause which has one.
Location location_of(const std::exception& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const std::exception& cause) {
    if (Location inner = location_of(cause); !inner.file.empty()) return inner;
  }
  const auto* located = dynamic_cast<const HasLocation*>(&error);
  return located == nullptr ? Location() : located->where;
}

/// The first line with a package or key that the finding quotes, or else the first of all.
Location location_of(const Finding& finding, const fs::path& spec) {
  const Strings pieces = split(" " + finding.message + " " + finding.remedy, "`");
  const std::string text = read_text(spec);
  for (size_t quoted = 1; quoted < pieces.size(); quoted += 2) {
    const std::string word(cut(pieces[quoted], '.').first);
    std::istringstream lines(text);
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
      if (std::ranges::count(split(cut(line, '#').first, " \t:,[]{}<>=!~\"'"), word) > 0)
        return {.file = spec, .line = number, .text = line};
    }
  }
  return {.file = spec, .text = {}};
}

}  // namespace

ErrorReport report_error(const std::exception& error) {
  ErrorReport report = describe(error);
  print_diagnostic(report.text);
  if (in_github_actions())
    annotate(Severity::error, "cudaimg", location_of(error), cut(report.text, ' ').second);
  return report;
}

void report_findings(const Findings& findings, const fs::path& spec) {
  std::ostringstream text;
  print_findings(findings, text);
  print_diagnostic(text.str());
  if (!in_github_actions()) return;
  for (const Finding& finding : findings) {
    annotate(finding.severity, finding.id, location_of(finding, spec),
             finding.message + "\n" + finding.remedy);
  }
}

}  // namespace cudaimg
