#include "python/wheel_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "net/url.h"
#include "python/index_logins.h"
#include "python/names.h"

namespace cudaimg {
namespace {

/// The newest platform that uv has a name for and that this glibc satisfies.
std::string uv_platform(const Version& glibc) {
  int minor = std::min(glibc.field(1), 40);
  if (minor < 31) minor = minor < 28 ? 17 : 28;
  return fmt::format("x86_64-manylinux_2_{}", minor);
}

bool is_within(const fs::path& path, const fs::path& directory) {
  const fs::path relative = path.lexically_relative(directory);
  return !relative.empty() && *relative.begin() != "..";
}

/// From uv's requirements.txt, whose lines are NAME==VERSION or end in a wheel's file name.
WheelVersions versions_in(const std::string& requirements) {
  const std::regex pinned(
      R"((?:([\w.-]+)(?:\[.*\])?==([^ ;]+)|[^#]*[/ ](\w[\w.]*)-([^-/]+)-[^/]+\.whl).*)");
  WheelVersions versions;
  for (const std::string& line : split(requirements, "\n")) {
    std::smatch found;
    if (!std::regex_match(line, found, pinned)) continue;
    versions[normalize_package_name(found.str(1) + found.str(3))] =
        replace_all(found.str(2) + found.str(4), "%2B", "+");
  }
  return versions;
}

/// A page that links to a directory's wheels, with their hashes. Given the directory itself, uv
/// would unpack each wheel that it chooses, one after the other, just to hash it.
std::string links_page(const fs::path& directory, const WheelTarget& target, Workspace& workspace) {
  Strings links;
  for (const fs::directory_entry& file : fs::directory_iterator(directory)) {
    if (rank_wheel(file.path().filename().native(), target)) links.push_back(file.path());
  }
  std::ranges::sort(links);
  parallel_for(links.size(), workspace.processors().count(), [&](size_t i) {
    links[i] = fmt::format("<a href=\"{}#sha256={}\"></a>", file_url(links[i]),
                           workspace.cache().identify(links[i]).digest.hex());
  });
  return join(links, "\n");
}

}  // namespace

WheelSource::WheelSource(const PipRequest& request, fs::path directory, WheelTarget target,
                         Workspace& workspace)
    : request_(request),
      directory_(std::move(directory)),
      target_(std::move(target)),
      workspace_(workspace),
      lines_(flatten_requirements(request, directory_)) {
  for (const std::string& line : lines_) {
    if (line.starts_with('-') &&
        !match(line, "(-i|--index-url|--extra-index-url|--no-index|-f|--find-links).*").empty()) {
      option_lines_.push_back(line);
    }
  }
  for (const Strings& urls :
       {request.indexes, request.find_links, urls_in(lines_), uv_index_urls(directory_),
        pip_.extra_index_urls, pip_.find_links, Strings{pip_.index_url}}) {
    for (const std::string& url : urls) workspace_.http().add_login(url);
  }
}

void WheelSource::throw_failure(const CommandResult& result) const {
  const auto says = [&](const std::string& words) {
    return result.err.find(words) != std::string::npos;
  };
  for (const Located<std::string>& line : request_.lines) {
    if (says("parse requirement in `-`") && says(" " + line.value + "\n")) {
      throw LocatedError(line.where, fmt::format("`{}` is not a requirement", line.value),
                         "write it as in requirements.txt, such as numpy==2.3.1");
    }
  }
  // A long derivation ends with its conclusion.
  const std::string explanation = last_lines(result.err, 12);
  if (says("Failed to fetch") || says("error sending request"))
    throw Error("uv cannot reach a package index:" + explanation);
  throw InvalidInput(
      "uv cannot resolve the Python packages:" + explanation,
      says("source distributions") || says("no usable wheels") ? kWheelsOnlyHint : "");
}

Strings WheelSource::uv_arguments(const Query& query, const fs::path& output) const {
  const fs::path scratch = output.parent_path();
  const auto uv = find_program("uv");
  if (!uv) {
    throw Error("uv, which resolves Python packages, is neither beside cudaimg nor on PATH",
                "install it, for example with `pipx install uv`");
  }
  Strings arguments = {*uv,
                       "pip",
                       "compile",
                       "-",
                       "--no-progress",
                       "--color=never",
                       "--no-sources",
                       "--only-binary=:all:",
                       "--python-version=" + target_.python.str(),
                       "--python-platform=" + uv_platform(target_.glibc),
                       "--output-file=" + output.string()};
  if (!query.constraints.empty()) {
    write_file(scratch / "constraints.txt", join(query.constraints, "\n"));
    // uv splits this argument at spaces, so it is given as a URL.
    arguments.push_back("--constraints=" + file_url(scratch / "constraints.txt"));
  }
  if (!query.dependencies) arguments.emplace_back("--no-deps");
  if (workspace_.http().offline()) {
    arguments.emplace_back("--offline");
  } else if (refresh_) {
    arguments.emplace_back("--refresh");
  }
  if (pip_.no_index) arguments.emplace_back("--no-index");
  for (const Strings& links : {request_.find_links, pip_.find_links}) {
    for (std::string link : links) {
      const fs::path directory = (directory_ / link).lexically_normal();
      if (fs::is_directory(directory)) {
        const fs::path page = scratch / fmt::format("links{}.html", arguments.size());
        write_file(page, links_page(directory, target_, workspace_));
        link = file_url(page);
      }
      arguments.push_back("--find-links=" + link);
    }
  }
  return arguments;
}

/// Indexes go in the environment, where other users cannot read their logins.
Environment WheelSource::uv_environment() const {
  Strings indexes = request_.indexes;
  for (const Strings& more : {split(environment("UV_INDEX"), " "), pip_.extra_index_urls}) {
    indexes.insert(indexes.end(), more.begin(), more.end());
  }
  Environment variables;
  if (!indexes.empty()) variables["UV_INDEX"] = join(indexes, " ");
  const bool chosen = !environment("UV_DEFAULT_INDEX").empty() ||
                      !environment("UV_INDEX_URL").empty() ||
                      std::ranges::any_of(option_lines_, [](const std::string& line) {
                        return line.starts_with("-i") || line.starts_with("--index-url");
                      });
  if (!chosen && !pip_.index_url.empty()) variables["UV_DEFAULT_INDEX"] = pip_.index_url;
  return variables;
}

std::string WheelSource::compile(const Query& query, const fs::path& output) const {
  Strings lines = query.requirements;
  // A query that is not made of the request's lines still needs those that say where to look.
  if (!request_.lines.empty() && std::ranges::count(lines, request_.lines[0].value) == 0) {
    lines.insert(lines.end(), option_lines_.begin(), option_lines_.end());
  }
  const CommandResult result = run_command({.arguments = uv_arguments(query, output),
                                            .input = join(lines, "\n") + "\n",
                                            .extra_environment = uv_environment(),
                                            .directory = directory_});
  if (result.status != 0) throw_failure(result);
  return result.err;
}

std::vector<OfferedWheel> WheelSource::find_wheels(const Query& query) const {
  const TempPath scratch = workspace_.cache().scratch();
  const fs::path output = scratch / "pylock.toml";
  if (!query.keep.empty()) write_file(output, preferences_pylock(query.keep));
  compile(query, output);
  return read_pylock(output, target_);
}

WheelSource::Resolution WheelSource::resolve(const Query& query) const {
  const TempPath scratch = workspace_.cache().scratch();
  const fs::path output = scratch / "requirements.txt";
  std::string preferences;
  for (const auto& [name, version] : query.keep)
    preferences += fmt::format("{}=={}\n", name, version);
  if (!preferences.empty()) write_file(output, preferences);
  const std::string messages = compile(query, output);

  Resolution resolution{query, versions_in(read_file(output)), {}};
  for (const std::string& line : split(messages, "\n")) {
    const Strings found =
        match(line, "warning: The package `([^= ]+).*` does not have an extra named `(.*)`.*");
    if (!found.empty()) {
      resolution.missing_extras.push_back(fmt::format("{}[{}]", found[1], found[2]));
    }
  }
  return resolution;
}

WheelPins WheelSource::pin(const Resolution& resolution, const WheelPins& known) const {
  Query settled = resolution.query;
  settled.keep = resolution.versions;
  const std::vector<OfferedWheel> wheels = find_wheels(settled);
  WheelPins pins;
  std::mutex mutex;
  parallel_for(wheels.size(), Workspace::kConnections, [&](size_t i) {
    OfferedWheel wheel = wheels[i];
    if (const auto old = known.find(wheel.name); old != known.end()) {
      const Blob& blob = old->second.blob;
      if (!wheel.digest && old->second.source == without_secrets(wheel.url)) {
        wheel.digest = blob.digest;
      }
      if (wheel.digest == blob.digest) wheel.size = blob.size;
    }
    WheelPin complete = with_context(fmt::format("cannot lock `{}`", wheel.name), [&] {
      return pin_file(wheel.version, wheel.url, wheel.digest, wheel.size);
    });
    const std::lock_guard lock(mutex);
    pins.emplace(wheel.name, std::move(complete));
  });
  return pins;
}

void WheelSource::check_hashes(const WheelPins& pins) const {
  for (const std::string& line : lines_) {
    if (line.find(" --hash") == std::string::npos) continue;
    const auto pin =
        pins.find(normalize_package_name(line.substr(0, line.find_first_of(" [=<>~!;@"))));
    // Of several lines for one package, under different markers, one names the locked version.
    if (pin == pins.end() || std::ranges::any_of(lines_, [&](auto& other) {
          return other.find(pin->second.blob.digest.str()) != std::string::npos;
        }))
      continue;
    throw InvalidInput(fmt::format("`{}` {} has the hash {}, which its requirement does not list",
                                   pin->first, pin->second.version, pin->second.blob.digest.str()));
  }
}

/// The lock should still fit when the project is checked out somewhere else. So a wheel's path is
/// absolute only where it was given that way.
bool WheelSource::moves_with_spec(const fs::path& wheel) const {
  const Strings words = split(join(lines_, " "), " =");
  return is_within(wheel, directory_) ||
         std::ranges::none_of(std::vector{words, request_.find_links, pip_.find_links},
                              [&](const Strings& places) {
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
  return {version, without_secrets(url),
          digest && size ? Blob{*digest, *size} : workspace_.download(url, digest, 0)};
}

std::string WheelSource::address_of(const WheelPin& pin) const {
  return pin.is_remote() ? pin.source : file_url((directory_ / pin.source).lexically_normal());
}

fs::path WheelSource::fetch(const std::string& name, const WheelPin& pin) const {
  const auto elsewhere = [&] {
    const Query query{.requirements = {name + "==" + pin.version}, .dependencies = false};
    return find_wheels(query).at(0).url;
  };
  return with_context(fmt::format("cannot fetch `{}` {}", name, pin.version), [&] {
    return workspace_.fetch(pin.blob, {[&] { return address_of(pin); }, elsewhere}, pin.blob.size);
  });
}

}  // namespace cudaimg
