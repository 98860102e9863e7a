#include "check/knowledge.h"

#include <fnmatch.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/embedded.h"

namespace cudaimg {
namespace {

Knowledge load_knowledge() {
  const YAML::Node data = YAML::Load(std::string(embedded("check.yaml")));
  Knowledge known;
  const auto read = [&]<typename Value>(const char* key, Value& value) {
    value = data[key].as<Value>();
  };
  read("driver_libraries", known.driver_libraries);
  read("cuda_libraries", known.cuda_libraries);
  read("dlopens", known.dlopens);
  read("preloaders", known.preloaders);
  read("essential", known.essential);
  read("ignored", known.ignored);
  read("incidental_gpu_code", known.incidental_gpu_code);
  read("compile_at_run_time", known.compile_at_run_time);
  read("interchangeable", known.interchangeable);
  read("gpu_drivers", known.gpu_drivers);
  read("debian_packages", known.debian_packages);
  for (const auto& row : data["ptx_drivers"]) {
    known.ptx_drivers[std::stoi(replace_all(row.first.Scalar(), ".", ""))] = row.second.as<int>();
  }
  for (const YAML::Node& row : data["frameworks"]) {
    const auto list = [&](const char* key) { return row[key].as<Strings>(Strings()); };
    const auto text = [&](const char* key) { return row[key].as<std::string>(""); };
    known.frameworks.push_back({list("packages"), list("cpu"), text("plugin"), text("file"),
                                list("cpu_marks"), text("id"), row["often_on_cpu"].as<bool>(false),
                                text("remedy")});
  }
  return known;
}

}  // namespace

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool matches(const Strings& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return matches(pattern, name); });
}

const Knowledge& Knowledge::get() {
  static const Knowledge known = load_knowledge();
  return known;
}

}  // namespace cudaimg
