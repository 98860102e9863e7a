#include "debian/snapshots.h"

#include <curl/curl.h>
#include <fmt/chrono.h>
#include <yaml-cpp/yaml.h>

#include "base/embedded.h"
#include "debian/control.h"

namespace cudaimg {
namespace {

struct Service {
  std::string variable;
  std::string url;
  std::string archive;
};

const std::map<std::string, Service>& services() {
  static const auto all = [] {
    std::map<std::string, Service> read;
    for (const auto& item : YAML::Load(std::string(embedded("os/snapshots.yaml")))) {
      read[item.first.Scalar()] = {item.second["variable"].Scalar(), item.second["url"].Scalar(),
                                   item.second["archive"].Scalar()};
    }
    return read;
  }();
  return all;
}

}  // namespace

std::optional<Snapshot> snapshot_of(std::string_view release) {
  const Snapshot snapshot{std::string(control_field(release, "Label")),
                          std::string(control_field(release, "Date"))};
  return services().contains(snapshot.label) ? std::optional(snapshot) : std::nullopt;
}

time_t time_of(const Snapshot& snapshot) {
  return curl_getdate(snapshot.date.c_str(), nullptr);
}

Strings mirrors_of(const Snapshot& snapshot, bool only_if_chosen) {
  constexpr time_t kDay = 86'400;
  const auto service = services().find(snapshot.label);
  const time_t time = time_of(snapshot);
  if (service == services().end() || time < 0) return {};
  std::string url = environment(service->second.variable.c_str());
  if (url.empty() && only_if_chosen) return {};
  if (url.empty()) url = service->second.url;
  while (url.ends_with('/')) url.pop_back();
  Strings mirrors;
  // A service answers with its last copy before that time, which lacks what had only just come.
  for (const time_t when : {time, time + kDay}) {
    mirrors.push_back(
        fmt::format("{}/{}/{:%Y%m%dT%H%M%SZ}", url, service->second.archive, fmt::gmtime(when)));
  }
  return mirrors;
}

}  // namespace cudaimg
