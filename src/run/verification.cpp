#include "run/verification.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "oci/descriptor.h"

namespace cudaimg {
namespace {

/// In the order of Probe::Status.
constexpr std::array<std::string_view, 4> kStatusWords = {"passed", "failed", "skipped", "not-run"};
constexpr std::array kWorstFirst = {Exit::faulty_image, Exit::failed, Exit::unsuitable_host,
                                    Exit::no_gpu, Exit::done};

Probe probe_of(const Json& object) {
  const auto text = [&](const char* key) { return optional_field<std::string>(object, key); };
  const auto* word = std::find(kStatusWords.begin(), kStatusWords.end() - 1, text("status"));
  Probe probe{.name = text("probe"),
              .status = static_cast<Probe::Status>(word - kStatusWords.begin()),
              .detail = text("detail"),
              .output = text("output"),
              .version = text("version"),
              .path = text("path"),
              .seconds = optional_field<double>(object, "seconds")};
  if (object.contains("gpu")) probe.gpu = object.at("gpu").get<int>();
  return probe;
}

std::optional<Exit> outcome_of(const Json& object) {
  for (const Exit known : kWorstFirst) {
    if (optional_field<Json>(object, "exit") == static_cast<int>(known)) return known;
  }
  return std::nullopt;
}

}  // namespace

std::string_view Probe::status_word() const {
  return kStatusWords.at(static_cast<size_t>(status));
}

std::string Probe::full_name() const {
  return (job.empty() ? "" : job + ": ") + (gpu ? fmt::format("GPU {}: ", *gpu) : "") + name;
}

std::string_view Verification::status() const {
  if (outcome == Exit::done) return "passed";
  return outcome == Exit::faulty_image ? "failed" : "not-run";
}

std::string_view Verification::meaning() const {
  switch (outcome) {
    case Exit::done:
      return "the image passed on the GPU";
    case Exit::faulty_image:
      return "the image is faulty";
    case Exit::unsuitable_host:
      return "this host cannot run the image";
    case Exit::no_gpu:
      return "this host has no NVIDIA GPU";
    default:
      return "a run gave no result";
  }
}

void Verification::add(const Verification& other) {
  outcome = *std::ranges::find_first_of(kWorstFirst, std::array{outcome, other.outcome});
  probes.insert(probes.end(), other.probes.begin(), other.probes.end());
}

void Verification::put_under(const std::string& heading) {
  for (Probe& probe : probes) probe.job = trim(join({heading, probe.job}, " "));
}

void to_json(Json& object, const Probe& probe) {
  object = {{"probe", probe.name},     {"status", probe.status_word()}, {"detail", probe.detail},
            {"output", probe.output},  {"version", probe.version},      {"path", probe.path},
            {"seconds", probe.seconds}};
  if (probe.gpu) object["gpu"] = *probe.gpu;
  if (!probe.job.empty()) object["job"] = probe.job;
}

std::string to_lines(const Verification& verification, const Digest& image) {
  Json::array_t lines(verification.probes.begin(), verification.probes.end());
  lines.push_back({{"exit", static_cast<int>(verification.outcome)}, {"digest", image.str()}});
  std::string text;
  for (const Json& line : lines)
    text += line.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
  return text;
}

Verification from_lines(std::string_view text, int status, const std::optional<Digest>& image,
                        const std::string& program, Exit otherwise) {
  Verification verification;
  bool finished = false;
  Strings others;
  for (const std::string& line : split(text, "\r\n")) {
    const Json object =
        Json::parse(line.substr(std::min(line.find("{\""), line.size())), {}, false);
    if (object.contains("probe")) {
      verification.probes.push_back(probe_of(object));
    } else if (const auto outcome = outcome_of(object)) {
      if (image && optional_field<std::string>(object, "digest") != image->str())
        throw Error(fmt::format("the {} tested another image than {}", program, image->str()));
      verification.add({*outcome});
      finished = true;
    } else {
      others.push_back(line);
    }
  }
  if (finished && (verification.outcome != Exit::done || status == 0)) return verification;
  verification.add(
      {otherwise,
       {{.name = program,
         .status = otherwise == Exit::faulty_image ? Probe::Status::failed : Probe::Status::not_run,
         .detail = fmt::format("exited with status {}{}", status, finished ? "" : " and no result"),
         .output = join(others, "\n")}}});
  return verification;
}

}  // namespace cudaimg
