#include "lock/request.h"

#include <fmt/core.h>

#include <set>

#include "cuda/compatibility.h"
#include "os/installer.h"
#include "python/project_file.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

bool is_missing(const ImageReference& reference) {
  if (const auto* layout = std::get_if<LayoutReference>(&reference))
    return !fs::exists(layout->directory);
  const auto* file = std::get_if<FileReference>(&reference);
  return file != nullptr && !fs::exists(file->file);
}

std::string base_identity(const Spec& spec, Workspace& workspace) {
  if (spec.debian() != nullptr) return spec.debian()->name;
  const auto& reference = std::get<ImageReference>(spec.base.value);
  return std::holds_alternative<ImageName>(reference)
             ? to_string(reference)
             : read_base(spec, std::nullopt, workspace).digest().str();
}

/// Reading a uv.lock takes uv, which a build from a lock does without.
std::string project_identity(const Spec& spec) {
  const std::string& file = spec.pip.from->value;
  if (file.ends_with("uv.lock"))
    return file + " " + Digest::of(read_text(spec.directory / file)).str();
  ProjectFile project = read_project_file(*spec.pip.from, spec.directory);
  project.lines.push_back(project.requires_python);
  std::ranges::move(project.preferred_indexes, std::back_inserter(project.lines));
  return file + " " + Digest::of_list(project.lines).str();
}

std::string repository_identity(const OsRepository& repository) {
  Strings words = {repository.name, repository.suite, join(repository.components, " ")};
  if (repository.priority) words.push_back(fmt::format("priority={}", *repository.priority));
  if (!repository.keys.empty()) words.push_back("key=" + Digest::of(repository.keys).str());
  std::erase(words, "");
  return join(words, " ");
}

}  // namespace

std::string vendored_title(const Spec& spec) {
  return std::string(trim("base manifest " + spec.label));
}

StoredImage read_base(const Spec& spec, const std::optional<Digest>& pinned, Workspace& workspace) {
  ImageReference reference = std::get<ImageReference>(spec.base.value);
  if (const auto saved = workspace.vendored(vendored_title(spec));
      saved && (pinned ? saved->digest == *pinned : is_missing(reference))) {
    const BlobSource blobs{[&workspace](const Blob& blob) { return workspace.fetch(blob); }};
    return ImageSource{blobs.read(*saved), blobs}.image(spec.platform);
  }
  if (auto* name = std::get_if<ImageName>(&reference); name != nullptr && pinned)
    name->digest = pinned;
  return read_image(reference, workspace, spec.platform);
}

Request request_of(const Spec& spec, Workspace& workspace) {
  Request request;
  const auto add = [&](const char* key, const Strings& values) {
    for (const std::string& value : values)
      request[key].push_back(without_credentials(value, UrlQuery::hash));
  };
  const auto sorted = [](const Strings& values) {
    const std::set<std::string> unique(values.begin(), values.end());
    return Strings(unique.begin(), unique.end());
  };
  add("base", {base_identity(spec, workspace)});
  if (spec.platform != Platform()) add("platforms", {spec.platform.str()});
  add("cuda", cuda_requirements(spec.cuda));
  if (needs_older_cudnn(spec.cuda)) add("gpus", {"too old for the newest cuDNN"});
  if (spec.python) add("python", {spec.python->value.str()});
  const auto names = [&](const std::vector<Located<std::string>>& items) {
    Strings values;
    for (const Located<std::string>& item : items) values.push_back(item.value);
    return sorted(values);
  };
  add("packages", names(spec.packages));
  for (const OsRepository& repository : spec.repositories)
    add("repositories", {repository_identity(repository)});
  if (spec.installer) {
    add("installer", {installer_digest(*spec.installer, workspace.cache()).str(),
                      spec.cuda.version->value.str(), join(sorted(spec.cuda.libraries), " ")});
  }
  add("conda", sorted(spec.conda));
  if (spec.cuda.nvcc) add("nvcc", {spec.cuda.version->value.str()});
  if (spec.compiles()) add("stage", {"compilers"});
  add("stage", names(spec.build.packages));
  for (const FileCopy::Download& download : spec.downloads()) {
    add("files", {download.url + (download.sha256 ? " " + download.sha256->str() : "")});
  }

  // The order of options matters, and that of requirements does not.
  Requirements requirements = read_requirements(spec.pip, spec.directory);
  if (spec.needs_python()) requirements.packages.push_back({"pip", {}});
  add("pip", requirements.options);
  add("pip", names(requirements.packages));
  add("constraints", sorted(requirements.constraints));
  if (spec.pip.from) add("from", {project_identity(spec)});
  add("exclude", sorted(spec.pip.exclude));
  add("override", sorted(spec.pip.overrides));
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
