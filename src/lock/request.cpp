#include "lock/request.h"

#include <set>

#include "cuda/compatibility.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

std::string base_identity(const Spec& spec, Workspace& workspace) {
  if (spec.debian() != nullptr) return spec.debian()->name;
  const auto& reference = std::get<ImageReference>(spec.base.value);
  return std::holds_alternative<ImageName>(reference)
             ? to_string(reference)
             : read_image(reference, workspace).digest().str();
}

}  // namespace

StoredImage read_base(const Spec& spec, const std::optional<Digest>& pinned, Workspace& workspace) {
  ImageReference reference = std::get<ImageReference>(spec.base.value);
  if (auto* name = std::get_if<ImageName>(&reference); name != nullptr && pinned)
    name->digest = pinned;
  return read_image(reference, workspace);
}

Request request_of(const Spec& spec, Workspace& workspace) {
  Request request;
  const auto add = [&](const char* key, const Strings& values) {
    for (const std::string& value : values) request[key].push_back(without_credentials(value));
  };
  const auto sorted = [](const Strings& values) {
    const std::set<std::string> unique(values.begin(), values.end());
    return Strings(unique.begin(), unique.end());
  };
  add("base", {base_identity(spec, workspace)});
  add("cuda", cuda_requirements(spec.cuda));
  if (needs_older_cudnn(spec.cuda)) add("gpus", {"too old for the newest cuDNN"});
  if (spec.python) add("python", {spec.python->value.str()});
  Strings packages;
  for (const Located<std::string>& package : spec.packages) packages.push_back(package.value);
  add("packages", sorted(packages));

  // The order of options matters, and that of requirements does not.
  Strings requirements = flatten_requirements(spec.pip, spec.directory);
  Strings options = requirements;
  std::erase_if(options, [](const std::string& line) { return !line.starts_with('-'); });
  std::erase_if(requirements, [](const std::string& line) { return line.starts_with('-'); });
  if (spec.needs_python()) requirements.emplace_back("pip");
  add("pip", options);
  add("pip", sorted(requirements));
  add("indexes", spec.pip.indexes);
  add("find_links", spec.pip.find_links);
  return request;
}

Strings differences(const Request& a, const Request& b) {
  std::set<std::string> keys;
  for (const Request* side : {&a, &b}) {
    for (const auto& [key, values] : *side) {
      if (!a.contains(key) || !b.contains(key) || a.at(key) != b.at(key)) keys.insert(key);
    }
  }
  return {keys.begin(), keys.end()};
}

}  // namespace cudaimg
