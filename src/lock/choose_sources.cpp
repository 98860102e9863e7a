#include "lock/choose_sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "files/git.h"
#include "net/url.h"

namespace cudaimg {

std::optional<Blob> local_identity(const SourceLocation& location, const fs::path& project,
                                   const Cache& cache) {
  const fs::path path = project / location.address;
  if (location.kind == SourceLocation::Kind::archive)
    return fs::is_regular_file(path) ? std::optional(cache.identify(path)) : std::nullopt;
  if (!fs::is_directory(path / location.subdirectory)) return std::nullopt;
  std::string hashes;
  for (const std::string directory : {"", "requirements/"}) {
    std::error_code absent;
    for (const fs::path& file : std::set<fs::path>(
             fs::directory_iterator(path / location.subdirectory / directory, absent), {})) {
      const std::string name = directory + file.filename().string();
      if (match(name,
                R"(pyproject\.toml|setup\.(py|cfg)|requirements.*\.(txt|in)|VERSION|version\.txt)")
              .empty() ||
          !fs::is_regular_file(file))
        continue;
      hashes += name + hash_file(file).digest.str();
    }
  }
  return Blob::of(hashes);
}

SourceChooser::SourceChooser(const SourcePins& previous, fs::path project, WheelSource& wheels,
                             Workspace& workspace)
    : project_(std::move(project)),
      wheels_(wheels),
      workspace_(workspace),
      placeholders_(workspace.cache().scratch()),

      overrides_(wheels.uv().overrides) {
  for (const auto& [name, pin] : previous) {
    const SourceLocation location = SourceLocation::parse(pin.source);
    if (location.is_remote() || local_identity(location, project_, workspace.cache()) == pin.blob)
      known_.emplace(pin.source, pin);
  }
}

void SourceChooser::allow(const std::string& line) {
  if (const auto requirement = SourceRequirement::parse(line))
    allowed_.insert(requirement->location.str());
}

void SourceChooser::tell(const std::string& source, PackageMetadata metadata) {
  if (!told_.insert(source).second) return;
  for (std::string& dependency : metadata.dependencies) {
    if (SourceLocation::parse(source).kind == SourceLocation::Kind::directory) allow(dependency);
    dependency = rewrite(dependency);
  }
  wheels_.uv().metadata.push_back(std::move(metadata));
}

std::string SourceChooser::rewrite(const std::string& line) {
  const auto requirement = SourceRequirement::parse(line);
  if (!requirement) return line;
  const std::string source = requirement->location.str();
  const std::string stand_in = "source-" + Digest::of(source).hex().substr(0, 12);
  const fs::path placeholder = placeholders_ / stand_in;
  fs::create_directory(placeholder);
  by_placeholder_.insert_or_assign(stand_in, requirement->location);
  const auto known = known_.find(source);
  if (known != known_.end() && !requirement->name.empty() &&
      requirement->name != known->second.metadata.name) {
    throw InvalidInput(fmt::format("`{}` holds the package `{}`, not `{}`", source,
                                   known->second.metadata.name, requirement->name));
  }
  tell(source, known == known_.end() ? PackageMetadata{stand_in, "0"} : known->second.metadata);
  if (known != known_.end()) {
    return fmt::format("{}{} @ {} {}", known->second.metadata.name, requirement->extras,
                       file_url(placeholder), requirement->marker);
  }
  return fmt::format("{} @ {} {}", stand_in, file_url(placeholder), requirement->marker);
}

Strings SourceChooser::prepare(const std::vector<Located<std::string>>& lines) {
  Uv& uv = wheels_.uv();
  uv.metadata.clear();
  uv.overrides.clear();

  told_.clear();
  for (const std::string& source : found_by_uv_) tell(source, known_.at(source).metadata);
  Strings rewritten;
  for (const std::string& line : overrides_) {
    // Until its name is known, a source can override nothing, and must be asked for to be
    // inspected.
    allow(line);
    const auto source = SourceRequirement::parse(line);
    (source && !known_.contains(source->location.str()) ? rewritten : uv.overrides)
        .push_back(rewrite(line));
  }
  for (const Located<std::string>& line : lines) {
    try {
      allow(line.value);
      rewritten.push_back(rewrite(line.value));
    } catch (const InvalidInput& error) {
      throw LocatedError(line.where, error.what(), error.hint);
    }
  }
  return rewritten;
}

bool SourceChooser::has_strangers() const {
  return std::ranges::any_of(told_,
                             [&](const std::string& source) { return !known_.contains(source); });
}

bool SourceChooser::would_learn(const WheelSource::Pins& pins) const {
  return std::ranges::any_of(
      pins.direct, [&](const auto& item) { return by_placeholder_.contains(item.first); });
}

SourcePin SourceChooser::pin_of(const SourceLocation& location) const {
  SourcePin pin{.metadata = {},
                .source = location.str(),
                .compiled = location.kind != SourceLocation::Kind::archive};
  if (location.kind == SourceLocation::Kind::git) {
    const GitCheckout checkout =
        check_out(location.address, location.revision, std::nullopt, workspace_);
    pin.commit = checkout.commit;
    pin.tag = checkout.tag;
    return pin;
  }
  pin.blob = location.is_remote() ? workspace_.download(location.address, std::nullopt, 0)
                                  : local_identity(location, project_, workspace_.cache());
  if (!pin.blob) {
    throw InvalidInput(fmt::format("there is no `{}`", pin.source),
                       "a path in `pip` or in a requirements file is relative to the spec");
  }
  if (!location.sha256.empty() && lowercase(location.sha256) != pin.blob->digest.hex()) {
    throw InvalidInput(fmt::format("`{}` has the hash {}, not {}", pin.source,
                                   pin.blob->digest.hex(), location.sha256));
  }
  return pin;
}

std::optional<SourcePins> SourceChooser::settle(const WheelSource::Pins& pins,
                                                const Inspect& inspect) {
  SourcePins chosen;
  bool settled = true;
  const auto choose = [&](const std::string& name, const std::string& source,
                          const std::function<SourcePin()>& make_pin) {
    if (!known_.contains(source) || !told_.contains(source)) settled = false;
    if (!known_.contains(source)) {
      SourcePin pin = make_pin();
      inspect(pin);
      known_.emplace(source, pin);
    }
    chosen.emplace(name, known_.at(source));
  };
  for (const auto& [name, url] : pins.direct) {
    const auto ours = by_placeholder_.find(url_file_name(url));
    const SourceLocation location =
        ours == by_placeholder_.end() ? SourceLocation::parse(url) : ours->second;
    const bool on_host = !location.is_remote() || location.address.starts_with("file:");
    if (on_host && !allowed_.contains(location.str())) {
      throw InvalidInput(
          fmt::format("a package asks for `{}`, a path on this host that the spec does not name",
                      location.str()),
          "if its build may read that, list it under `pip`");
    }
    if (ours == by_placeholder_.end()) found_by_uv_.insert(location.str());
    choose(name, location.str(), [&] { return pin_of(location); });
  }
  // An index may have offered a package that one of those turns out to hold.
  if (!settled) return std::nullopt;
  for (const auto& item : pins.sdists) {
    const FilePin& file = item.second;
    if (known_.contains(file.source) && known_.at(file.source).blob != file.blob)
      known_.erase(file.source);
    found_by_uv_.insert(file.source);
    choose(item.first, file.source, [&] {
      return SourcePin{
          .metadata = {item.first, file.version}, .source = file.source, .blob = file.blob};
    });
  }
  if (!settled) return std::nullopt;
  for (const auto& [name, pin] : chosen) {
    if (inspect(known_.at(pin.source))) settled = false;
  }
  return settled ? std::optional(chosen) : std::nullopt;
}

}  // namespace cudaimg
