#include "python/uv.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/this_program.h"
#include "net/url.h"
#include "python/names.h"

namespace cudaimg {
namespace {

/// The newest platform that uv has a name for and that this glibc satisfies.
std::string uv_platform(const WheelTarget& target) {
  int minor = std::min(target.glibc.field(1), 40);
  if (minor < 31) minor = minor < 28 ? 17 : 28;
  return fmt::format("{}-manylinux_2_{}", target.platform->machine, minor);
}

/// A page that links to a directory's wheels, with their hashes. Given the directory itself, uv
/// would unpack each wheel that it chooses, one after the other, just to hash it.
std::string links_page(const fs::path& directory, const WheelTarget& target, Workspace& workspace) {
  Strings links;
  for (const fs::directory_entry& file : fs::directory_iterator(directory)) {
    const std::string name = file.path().filename();
    if (rank_wheel(name, target) || name.ends_with(".tar.gz") || name.ends_with(".zip"))
      links.push_back(file.path());
  }
  std::ranges::sort(links);
  parallel_for(links.size(), workspace.processors().count(), [&](size_t i) {
    links[i] = fmt::format("<a href=\"{}#sha256={}\"></a>", file_url(links[i]),
                           workspace.cache().identify(links[i]).digest.hex());
  });
  return join(links, "\n");
}

std::string find_uv() {
  if (const auto uv = find_program("uv")) return *uv;
  throw Error("uv, which resolves Python packages, is neither beside cudaimg nor on PATH",
              "install it, for example with `pipx install uv`");
}

/// uv insists on some Python of the host, though the image's is the one that counts. Left to look
/// for one, it starts every pyenv shim on every call, which takes seconds. A release carries one.
std::string any_python() {
  if (const fs::path own = this_program().replace_filename("uv-python"); fs::exists(own))
    return own;
  constexpr int kOldest = 8;
  const std::string python = fs::weakly_canonical("/usr/bin/python3");
  const Strings minor = match(python, R"(.*/python3\.(\d+))");
  return !minor.empty() && std::stoi(minor[1]) >= kOldest ? python : "";
}

/// Python ignores the first when uv asks it about itself, and refuses to start a build. Without the
/// second, uv would download a Python that the host lacks.
const Environment kNoBuilds = {{"PYTHONHASHSEED", "cudaimg builds in its own stage"},
                               {"UV_PYTHON_DOWNLOADS", "never"}};

Strings urls_with_variables(Strings urls) {
  std::ranges::transform(urls, urls.begin(), with_variables);
  return urls;
}

toml::array to_array(const Strings& texts) {
  toml::array array;
  for (const std::string& text : texts) array.push_back(text);
  return array;
}

/// uv takes metadata only from its settings. The system's file is the one that can be replaced
/// while the user's and the project's still count.
void write_settings(const fs::path& file, const fs::path& replaced,
                    const std::vector<PackageMetadata>& packages) {
  toml::table settings =
      fs::is_regular_file(replaced) ? toml::parse(read_text(replaced)) : toml::table();
  toml::array& entries =
      *settings.emplace<toml::array>("dependency-metadata").first->second.as_array();
  for (const PackageMetadata& package : packages) {
    entries.push_back(toml::table{{"name", package.name},
                                  {"version", package.version},
                                  {"requires-dist", to_array(package.dependencies)},
                                  {"provides-extra", to_array(package.extras)}});
  }
  std::ostringstream text;
  text << settings;
  fs::create_directories(file.parent_path());
  write_file(file, text.str());
}

}  // namespace

Uv::Uv(const PipRequest& request, fs::path directory, WheelTarget target, Workspace& workspace)
    : overrides(request.overrides),
      request_(request),
      directory_(std::move(directory)),
      target_(std::move(target)),
      workspace_(workspace),
      requirements_(read_requirements(request, directory_)) {
  constraints = requirements_.constraints;
  for (const Strings& urls :
       {urls_with_variables(request.indexes), find_links(), urls_in(requirements_.all_lines()),
        own_.indexes, pip_.extra_index_urls, Strings{pip_.index_url}}) {
    for (const std::string& url : urls) workspace_.http().add_login(url);
  }
  for (const std::string& host : trusted_hosts()) workspace_.http().trust_host(host);
  workspace_.http().use_tls(pip_.tls);
}

Strings Uv::trusted_hosts() const {
  Strings hosts = urls_with_variables(requirements_.option("--trusted-host"));
  hosts.insert(hosts.end(), pip_.trusted_hosts.begin(), pip_.trusted_hosts.end());
  return hosts;
}

Strings Uv::find_links() const {
  Strings links = request_.find_links;
  std::ranges::copy(requirements_.option("--find-links"), std::back_inserter(links));
  links = urls_with_variables(links);
  links.insert(links.end(), pip_.find_links.begin(), pip_.find_links.end());
  return links;
}

Strings Uv::arguments(const PackageQuery& query, const fs::path& output) const {
  const fs::path scratch = output.parent_path();
  Strings words = {find_uv(),
                   "pip",
                   "compile",
                   "-",
                   "--no-progress",
                   "--color=never",
                   "--no-sources",
                   query.for_image ? "--no-build-isolation" : "--only-binary=:all:",
                   "--python-version=" + target_.python.str(),
                   "--python-platform=" + uv_platform(target_),
                   "--output-file=" + output.string()};
  const auto add_if = [&](bool wanted, const std::string& word) {
    if (wanted) words.push_back(word);
  };
  const auto add_file = [&](const std::string& option, const Strings& lines) {
    write_file(scratch / option, join(lines, "\n"));
    // uv splits this argument at spaces, so it is given as a URL.
    add_if(!lines.empty(), fmt::format("--{}={}", option, file_url(scratch / option)));
  };
  Strings limits = query.constraints;
  if (query.for_image) {
    limits.insert(limits.end(), constraints.begin(), constraints.end());
    add_file("overrides", overrides);
    add_file("excludes", request_.exclude);
    for (const std::string& name : wheels_only) words.push_back("--only-binary=" + name);
  }
  add_file("constraints", limits);
  add_if(!any_python().empty(), "--python=" + any_python());
  add_if(!query.dependencies, "--no-deps");
  add_if(workspace_.http().offline(), "--offline");
  add_if(!workspace_.http().offline() && refresh, "--refresh");
  for (const std::string& host : trusted_hosts()) words.push_back("--allow-insecure-host=" + host);
  add_if(pip_.no_index, "--no-index");
  add_if(requirements_.has("--pre"), "--prerelease=allow");
  // To pip, this option means that every index competes.
  add_if(requirements_.has("--extra-index-url"), "--index-strategy=unsafe-best-match");
  return words;
}

/// Lines for uv's input, where other users cannot read their logins.
Strings Uv::link_options(const fs::path& scratch) const {
  Strings lines;
  for (std::string link : find_links()) {
    const fs::path directory = (directory_ / link).lexically_normal();
    if (fs::is_directory(directory)) {
      const fs::path page = scratch / fmt::format("links{}.html", lines.size());
      write_file(page, links_page(directory, target_, workspace_));
      link = file_url(page);
    }
    lines.push_back("--find-links " + link);
  }
  return lines;
}

/// Indexes go in the environment, where other users cannot read their logins.
Environment Uv::variables(const fs::path& scratch) const {
  Strings indexes = urls_with_variables(request_.indexes);
  for (const Strings& more : {split(environment("UV_INDEX"), " "), pip_.extra_index_urls})
    indexes.insert(indexes.end(), more.begin(), more.end());
  Environment found = kNoBuilds;
  if (!indexes.empty()) found["UV_INDEX"] = join(indexes, " ");
  const bool chosen = own_.has_default_index || requirements_.has("--index-url");
  if (!chosen && !pip_.index_url.empty()) found["UV_DEFAULT_INDEX"] = pip_.index_url;
  if (!pip_.tls.client_certificate.empty())
    found["SSL_CLIENT_CERT"] = fs::absolute(pip_.tls.client_certificate).string();
  if (!pip_.tls.authorities.empty()) {
    write_file(scratch / "authorities", host_authorities() + pip_.tls.authorities);
    found["SSL_CERT_FILE"] = (scratch / "authorities").string();
  }

  std::vector<PackageMetadata> packages = metadata;
  const std::lock_guard lock(mutex_);
  for (const auto& guess : unknown_) {
    const auto is_known = [&](const PackageMetadata& known) {
      return std::pair(known.name, known.version) == guess;
    };
    if (std::ranges::none_of(metadata, is_known)) packages.push_back({guess.first, guess.second});
  }
  if (packages.empty()) return found;
  write_settings(scratch / "uv/uv.toml", own_.lowest_file, packages);
  if (environment("UV_CONFIG_FILE").empty() && environment("UV_NO_CONFIG").empty()) {
    found["XDG_CONFIG_DIRS"] = scratch.string();
  } else {
    found["UV_CONFIG_FILE"] = (scratch / "uv/uv.toml").string();
  }
  return found;
}

/// Returns false unless uv stopped to build a release that is not in `assumed` yet.
bool Uv::assume_no_dependencies(const std::string& messages, std::set<std::string>& assumed) const {
  constexpr size_t kMostSources = 200;
  for (const std::string& line : split(messages, "\n")) {
    const Strings found =
        match(line, R"(.*Failed to (?:download and )?build `([\w.-]+)==([^` ]+)`.*)");
    if (found.empty() || messages.find("PYTHONHASHSEED") == std::string::npos) continue;
    const std::lock_guard lock(mutex_);
    unknown_.emplace(normalize_package_name(found[1]), found[2]);
    return assumed.insert(line).second && assumed.size() < kMostSources;
  }
  return false;
}

void Uv::throw_failure(const std::string& messages) const {
  const auto says = [&](const std::string& words) {
    return messages.find(words) != std::string::npos;
  };
  for (const Located<std::string>& line : requirements_.packages) {
    if (says("parse requirement in `-`") && says(" " + line.value + "\n")) {
      throw LocatedError(line.where, fmt::format("`{}` is not a requirement", line.value),
                         "write it as in requirements.txt, such as numpy==2.3.1");
    }
  }
  if (says("No interpreter found"))
    throw Error("uv needs a Python on this host", "install python3");
  if (says("PYTHONHASHSEED")) {
    throw InvalidInput("a package needs a source that the spec does not name:" +
                           last_lines(cut(messages, '\n').first, 1),
                       "list it under `pip.override`, as NAME @ URL");
  }
  // A long derivation ends with its conclusion.
  const std::string explanation = last_lines(messages, 12);
  if (says("Failed to fetch") || says("error sending request"))
    throw Error("uv cannot reach a package index:" + explanation);
  throw InvalidInput("uv cannot resolve the Python packages:" + explanation);
}

std::string Uv::compile(const PackageQuery& query, const fs::path& output) const {
  Strings lines = query.requirements;
  for (const std::string& option : requirements_.options) {
    const std::string_view name = cut(option, ' ').first;
    const bool says_where =
        name == "--index-url" || name == "--extra-index-url" || name == "--no-index";
    if (says_where || (query.for_image && name != "--find-links")) lines.push_back(option);
  }
  std::ranges::copy(link_options(output.parent_path()), std::back_inserter(lines));
  for (std::set<std::string> assumed;;) {
    const CommandResult result = run_command({.arguments = arguments(query, output),
                                              .input = join(lines, "\n") + "\n",
                                              .extra_environment = variables(output.parent_path()),
                                              .directory = directory_});
    if (result.status == 0) return result.err;
    if (!assume_no_dependencies(result.err, assumed)) throw_failure(result.err);
  }
}

std::string export_uv_lock(const fs::path& file) {
  const CommandResult result = run_command(
      {.arguments = {find_uv(), "export", "--frozen", "--offline", "--color=never",
                     "--format=pylock.toml", "--no-default-groups", "--no-emit-project"},
       .extra_environment = kNoBuilds,
       .directory = file.parent_path()});
  if (result.status != 0) throw InvalidInput("uv cannot read it:" + last_lines(result.err, 6));
  return result.out;
}

}  // namespace cudaimg
