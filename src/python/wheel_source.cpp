#include "python/wheel_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "net/url.h"
#include "python/names.h"

namespace cudaimg {
namespace {

bool is_within(const fs::path& path, const fs::path& directory) {
  const fs::path relative = path.lexically_relative(directory);
  return !relative.empty() && *relative.begin() != "..";
}

/// From uv's requirements.txt, whose lines are NAME==VERSION or end in a wheel's file name.
WheelVersions versions_in(const std::string& requirements) {
  const std::string pinned =
      R"((?:([\w.-]+)(?:\[.*\])?==([^ ;]+)|[^#]*[/ ](\w[\w.]*)-([^-/]+)-[^/]+\.whl).*)";
  WheelVersions versions;
  for (const std::string& line : split(requirements, "\n")) {
    const Strings found = match(line, pinned);
    if (found.empty()) continue;
    versions[normalize_package_name(found[1] + found[3])] =
        replace_all(found[2] + found[4], "%2B", "+");
  }
  return versions;
}

Strings missing_extras(const std::string& messages) {
  Strings extras;
  for (const std::string& line : split(messages, "\n")) {
    const Strings found =
        match(line, "warning: The package `([^= ]+).*` does not have an extra named `(.*)`.*");
    if (!found.empty()) extras.push_back(fmt::format("{}[{}]", found[1], found[2]));
  }
  return extras;
}

/// Those of `lines` that name a package, or its file, as one text.
std::string lines_about(const std::string& name, const WheelPin& pin, const Strings& lines) {
  const std::string file = fs::path(pin.source).filename();
  std::string text;
  for (const std::string& line : lines) {
    const std::string named = required_package(line);
    const fs::path place = line.substr(0, line.find_first_of(" #?[;"));
    if (named.empty() ? place.filename() == file : named == name) text += line;
  }
  return text;
}

}  // namespace

WheelSource::WheelSource(const PipRequest& request, const fs::path& directory,
                         const WheelTarget& target, Workspace& workspace)
    : directory_(directory),
      target_(target),
      workspace_(workspace),
      uv_(request, directory, target, workspace) {}

WheelSource::Resolution WheelSource::resolve_with_files(const Query& query) const {
  const TempPath scratch = workspace_.cache().scratch();
  const fs::path output = scratch / "pylock.toml";
  if (!query.keep.empty()) write_file(output, preferences_pylock(query.keep));
  Resolution resolution{query, {}, missing_extras(uv_.compile(query, output))};
  for (const OfferedWheel& file : resolution.files.emplace(read_pylock(output, target_))) {
    if (file.kind != OfferedWheel::Kind::direct) resolution.versions[file.name] = file.version;
  }
  return resolution;
}

WheelSource::Resolution WheelSource::resolve(const Query& query) const {
  const TempPath scratch = workspace_.cache().scratch();
  const fs::path output = scratch / "requirements.txt";
  std::string preferences;
  for (const auto& [name, version] : query.keep)
    preferences += fmt::format("{}=={}\n", name, version);
  if (!preferences.empty()) write_file(output, preferences);
  const std::string messages = uv_.compile(query, output);

  return {query, versions_in(read_file(output)), missing_extras(messages)};
}

WheelSource::Pins WheelSource::pin(const Resolution& resolution, const WheelPins& known) const {
  Query settled = resolution.query;
  settled.keep = resolution.versions;
  const std::vector<OfferedWheel> wheels =
      resolution.files ? *resolution.files : resolve_with_files(settled).files.value();
  Pins pins;
  std::mutex mutex;
  parallel_for(wheels.size(), Workspace::kConnections, [&](size_t i) {
    OfferedWheel wheel = wheels[i];
    if (wheel.kind == OfferedWheel::Kind::direct) {
      const std::lock_guard lock(mutex);
      pins.direct[wheel.name] = wheel.url;
      return;
    }
    if (const auto old = known.find(wheel.name); old != known.end()) {
      const Blob& blob = old->second.blob;
      if (!wheel.digest && old->second.source == without_credentials(wheel.url, UrlQuery::drop)) {
        wheel.digest = blob.digest;
      }
      if (wheel.digest == blob.digest) wheel.size = blob.size;
    }
    WheelPin complete = with_context(fmt::format("cannot lock `{}`", wheel.name), [&] {
      return pin_file(wheel.version, wheel.url, wheel.digest, wheel.size);
    });
    const std::lock_guard lock(mutex);
    (wheel.kind == OfferedWheel::Kind::wheel ? pins.wheels : pins.sdists)
        .emplace(wheel.name, std::move(complete));
  });
  return pins;
}

void WheelSource::check_hashes(const WheelPins& pins, const Strings& added) const {
  const Strings all = requirements().all_lines();
  for (const auto& [name, pin] : pins) {
    // Of several lines for one package, under different markers, one names the locked version.
    std::string text = lines_about(name, pin, uv_.overrides);
    if (text.empty()) text = lines_about(name, pin, all);
    if (lowercase(text).find(pin.blob.digest.hex()) != std::string::npos) continue;
    if (text.find(" --hash") != std::string::npos) {
      throw InvalidInput(fmt::format("`{}` {} has the hash {}, which its requirement does not list",
                                     name, pin.version, pin.blob.digest.str()));
    }
    if (requirements().has("--require-hashes") &&
        (!text.empty() || std::ranges::count(added, name) == 0)) {
      throw InvalidInput(fmt::format("`--require-hashes` is set, and `{}` has no `--hash`", name),
                         fmt::format("if you trust it, add {}=={} --hash={}", name, pin.version,
                                     pin.blob.digest.str()));
    }
  }
}

/// The lock should still fit when the project is checked out somewhere else. So a wheel's path is
/// absolute only where it was given that way.
bool WheelSource::moves_with_spec(const fs::path& wheel) const {
  const Strings words = split(join(uv_.requirements().all_lines(), " "), " =");
  return is_within(wheel, directory_) ||
         std::ranges::none_of(std::vector{words, uv_.find_links()}, [&](const Strings& places) {
           return std::ranges::any_of(places, [&](const std::string& place) {
             return is_within(wheel, url_local_path(place).value_or(place));
           });
         });
}

/// Fills in the hash or size where the index gave none.
WheelPin WheelSource::pin_file(const std::string& version, const std::string& url,
                               const std::optional<Digest>& digest,
                               std::optional<uint64_t> size) const {
  if (const auto path = url_local_path(url)) {
    return {version, moves_with_spec(*path) ? path->lexically_relative(directory_) : *path,
            workspace_.cache().identify(*path)};
  }
  if (digest && !size) {
    try {
      size = workspace_.http().content_length(url);
    } catch (const HttpError&) {
      size.reset();  // Some servers refuse HEAD. Downloading tells the size too.
    }
  }
  return {version, without_credentials(url, UrlQuery::drop),
          digest && size ? Blob{*digest, *size} : workspace_.download(url, digest, 0)};
}

std::string WheelSource::address_of(const WheelPin& pin) const {
  return pin.is_remote() ? pin.source : file_url((directory_ / pin.source).lexically_normal());
}

fs::path WheelSource::fetch(const std::string& name, const WheelPin& pin) const {
  const auto elsewhere = [&] {
    Query query{.requirements = {name + "==" + pin.version},
                .dependencies = false,
                .for_image = !pin.source.ends_with(".whl")};
    if (query.for_image) query.requirements.push_back("--no-binary " + name);
    return resolve_with_files(query).files.value().at(0).url;
  };
  return with_context(fmt::format("cannot fetch `{}` {}", name, pin.version), [&] {
    return workspace_.fetch(pin.blob, {[&] { return address_of(pin); }, elsewhere}, pin.blob.size);
  });
}

}  // namespace cudaimg
