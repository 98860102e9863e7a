// Libraries and symbol versions that the loader cannot find.

#include <fmt/core.h>

#include <algorithm>

#include "check/knowledge.h"
#include "check/rules.h"
#include "cuda/catalogue.h"

namespace cudaimg {
namespace {

void add_once(Strings& items, const std::string& item) {
  if (std::ranges::count(items, item) == 0) items.push_back(item);
}

/// What a file is reported under: its package, or else its directory.
std::string group_of(const Binary& binary) {
  return binary.package == nullptr ? "/" + parent_of(binary.path) : binary.package->name;
}

/// The remedy where the image has the library in another version, or cuDNN in part; else empty.
std::string version_remedy(const ImageView& image, const std::string& name, bool is_cudnn) {
  const size_t stem = name.find(".so.");
  if (stem == std::string::npos) return {};
  const std::string wanted = name.ends_with('*') ? "9" : name.substr(stem + 4);
  const auto others = image.libraries((is_cudnn ? "libcudnn" : name.substr(0, stem)) + ".so.*");
  const std::string setting = is_cudnn ? fmt::format("set `cudnn: {}`", wanted)
                                       : "set `cuda:` to the version that it is built for";
  if (others.empty()) return is_cudnn ? setting : "";
  if (is_cudnn && others.back()->name().ends_with("." + wanted)) return "keep all of cuDNN's files";
  return fmt::format("use a release that is built for the image's {}, or {}", others[0]->name(),
                     setting);
}

std::string remedy_for(const Subject& subject, const Strings& names) {
  const Knowledge& known = Knowledge::get();
  Strings steps;
  std::map<std::string, Strings> additions;
  for (const std::string& name : names) {
    const auto elsewhere = subject.image.libraries(name);
    const std::string part = look_up(known.cuda_libraries, name);
    const std::string other =
        part.empty() ? "" : version_remedy(subject.image, name, part == "cudnn");
    if (!part.empty() && subject.cudas.empty()) add_once(steps, "set `cuda:`");
    if (known.debian_packages.contains(name)) {
      add_once(additions["`packages`"], "`" + known.debian_packages.at(name) + "`");
    } else if (!elsewhere.empty() && !elsewhere[0]->is_bundled() &&
               !matches(known.ignored, "/" + elsewhere[0]->path)) {
      add_once(additions["LD_LIBRARY_PATH in `env`"], "/" + parent_of(elsewhere[0]->path));
    } else if (!other.empty()) {
      add_once(steps, other);
    } else if (part.empty()) {
      add_once(additions["`packages` or `pip`"], "the provider of " + name);
    } else if (CudaCatalogue::get().libraries.contains(part)) {
      add_once(additions["`cuda.libraries`"], "`" + part + "`");
    } else {
      add_once(additions["`pip`"], fmt::format("`{}-cu{}`", part, subject.cuda_major()));
    }
  }
  for (const auto& [field, items] : additions) {
    steps.push_back(fmt::format("add {} to {}", join(items, ", "), field));
  }
  return join(steps, "; ");
}

/// The groups that cannot do without their broken modules: those with half or more of them broken.
std::set<std::string> crippled_groups(const std::vector<Load>& loads) {
  std::map<std::string, int> balance;
  for (const Load& load : loads) {
    if (load.role != Role::module) continue;
    const bool broken = std::ranges::count(load.links, nullptr, &Link::to) > 0;
    balance[group_of(*load.root)] += broken ? 1 : -1;
  }
  std::set<std::string> groups;
  for (const auto& [group, excess] : balance) {
    if (excess >= 0) groups.insert(group);
  }
  return groups;
}

void check_presence(const Subject& subject, Findings& findings) {
  struct Lack {
    std::map<std::string, const Binary*> files;
    Strings names;
  };
  const std::set<std::string> crippled = crippled_groups(subject.loads);
  std::map<std::pair<Severity, std::string>, Lack> lacks;
  for (const Load& load : subject.loads) {
    const bool fatal = load.role == Role::essential ||
                       (load.role == Role::module && crippled.contains(group_of(*load.root)));
    for (const Link& link : load.links) {
      if (link.to != nullptr) continue;
      Lack& lack = lacks[{fatal ? Severity::error : Severity::warning, group_of(*link.from)}];
      lack.files.emplace(link.from->path, link.from);
      add_once(lack.names, link.name);
    }
  }
  Strings reported;
  for (auto& [key, lack] : lacks) {
    const bool fatal = key.first == Severity::error;
    // Whatever mends the error mends these too.
    const auto is_reported = [&](const auto& name) { return std::ranges::count(reported, name); };
    if (!fatal && std::ranges::all_of(lack.names, is_reported)) continue;
    if (fatal) reported.insert(reported.end(), lack.names.begin(), lack.names.end());
    findings.push_back(
        {fatal ? "missing-library" : "optional-library", key.first,
         fmt::format("{}{} needs {}, which the loader cannot find",
                     fatal ? "" : "an optional part of ",
                     lack.files.begin()->second->str(lack.files.size() - 1), some_of(lack.names)),
         remedy_for(subject, lack.names)});
  }
}

/// The last of the versions that a link needs and its library lacks; empty if there is none.
std::string missing_version(const Link& link) {
  const auto needed = link.from->elf->needed_versions.find(link.name);
  // ld.so accepts a library that has no versions at all.
  if (link.to == nullptr || link.to->elf->defined_versions.empty() ||
      needed == link.from->elf->needed_versions.end()) {
    return {};
  }
  std::string last;
  for (const std::string& version : needed->second) {
    if (std::ranges::count(link.to->elf->defined_versions, version) == 0 &&
        strverscmp(version.c_str(), last.c_str()) > 0) {
      last = version;
    }
  }
  return last;
}

void check_versions(const Subject& subject, Findings& findings) {
  std::map<std::pair<std::string, std::string>, Finding> found;
  for (const Load& load : subject.loads) {
    for (const Link& link : load.links) {
      const std::string version = missing_version(link);
      if (version.empty()) continue;
      std::string remedy =
          fmt::format("use a newer {}, or an older build of what needs it", link.name);
      if (link.hidden != nullptr) {
        remedy = fmt::format("take /{} off LD_LIBRARY_PATH in `env`", parent_of(link.to->path));
      } else if (link.to->package != nullptr && !link.to->package->is_python()) {
        remedy = "use a newer `base`, or a build that is made for this one";
      }
      const Finding finding{"missing-symbol-version",
                            load.role == Role::optional ? Severity::warning : Severity::error,
                            fmt::format("{} needs {}, which /{} is too old to have",
                                        link.from->str(), version, link.to->path),
                            remedy};
      Finding& kept =
          found.try_emplace({group_of(*link.from), link.to->path}, finding).first->second;
      if (finding.severity < kept.severity) kept = finding;
    }
  }
  for (const auto& [key, finding] : found) findings.push_back(finding);
}

/// As when `files` copies one program into the images of two platforms.
void check_platform(const Subject& subject, Findings& findings) {
  for (const auto& [path, binary] : subject.image.foreign_binaries()) {
    if (!subject.commands.contains(path)) continue;
    findings.push_back({"wrong-platform", Severity::error,
                        fmt::format("/{} is for {}, and the image is for {}", path,
                                    binary.elf->platform.str(), subject.image.platform().str()),
                        "compile it with `build`, or change `platforms`"});
  }
}

}  // namespace

void check_libraries(const Subject& subject, Findings& findings) {
  check_platform(subject, findings);
  check_presence(subject, findings);
  check_versions(subject, findings);
}

}  // namespace cudaimg
