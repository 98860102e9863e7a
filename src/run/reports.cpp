#include "run/reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/markup.h"
#include "oci/descriptor.h"

namespace cudaimg {
namespace {

/// "9.13.0: a convolution matches the CPU (PATH)"
std::string summary(const Probe& probe) {
  return (probe.version.empty() ? "" : probe.version + ": ") + probe.detail +
         (probe.path.empty() ? "" : " (" + probe.path + ")");
}

/// Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string test_case(const Probe& probe) {
  std::string body = fmt::format("<system-out>{}</system-out>", xml_text(summary(probe)));
  if (probe.status != Probe::Status::passed) {
    const char* problem = probe.status == Probe::Status::failed ? "failure" : "error";
    body = fmt::format(R"(<{0} message="{1}">{2}</{0}>)",
                       probe.status == Probe::Status::skipped ? "skipped" : problem,
                       xml_text(summary(probe)), xml_text(probe.output));
  }
  return fmt::format(
      "    <testcase classname=\"cudaimg.verify\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
      xml_text(probe.full_name()), probe.seconds, body);
}

Strings names_with(Probe::Status status, const Verification& verification) {
  Strings names;
  for (const Probe& probe : verification.probes) {
    if (probe.status == status) names.push_back(probe.full_name());
  }
  return names;
}

}  // namespace

std::string format_table(const Verification& verification) {
  std::string table;
  std::string job;
  for (const Probe& probe : verification.probes) {
    if (std::exchange(job, probe.job) != probe.job) table += job + ":\n";
    table +=
        fmt::format("{:8} {:6} {:12}  {}{}\n", probe.status_word(),
                    probe.gpu ? fmt::format("GPU {}", *probe.gpu) : "", cut(probe.name, '\n').first,
                    summary(probe), probe.output.empty() ? "" : last_lines(probe.output, 12));
  }
  return table;
}

std::string format_junit(const Verification& verification, const Digest& image) {
  const auto count = [&](Probe::Status status) { return names_with(status, verification).size(); };
  std::string xml =
      fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="cudaimg verify" tests="{}" failures="{}" errors="{}" skipped="{}">
    <properties><property name="digest" value="{}"/></properties>
)",
                  verification.probes.size(), count(Probe::Status::failed),
                  count(Probe::Status::not_run), count(Probe::Status::skipped), image.str());
  for (const Probe& probe : verification.probes) xml += test_case(probe);
  return xml + "  </testsuite>\n</testsuites>\n";
}

Json platform_report(const StoredImage& stored, const Verification& verification) {
  return {{"platform", stored.image.platform.str()},
          {"digest", stored.digest().str()},
          {"verification", verification.status()}};
}

std::string format_attestation(const Verification& verification, const std::string& name,
                               const Digest& image) {
  // What a program printed may hold secrets, and an attestation is as public as its image.
  Json probes = verification.probes;
  for (Json& probe : probes) {
    probe.erase("output");
    if (probe.at("status") != "passed") probe.erase("detail");
  }
  const Json subject = {{"name", name}, {"digest", {{"sha256", image.hex()}}}};
  return dump({{"_type", "https://in-toto.io/Statement/v1"},
               {"subject", Json::array({subject})},
               {"predicateType", "https://in-toto.io/attestation/test-result/v0.1"},
               {"predicate",
                {{"result", verification.outcome == Exit::done ? "PASSED" : "FAILED"},
                 {"configuration", Json::array({subject})},
                 {"passedTests", names_with(Probe::Status::passed, verification)},
                 {"warnedTests", names_with(Probe::Status::not_run, verification)},
                 {"failedTests", names_with(Probe::Status::failed, verification)},
                 {"probes", probes}}}});
}

}  // namespace cudaimg
