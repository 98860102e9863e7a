#include "init/conda.h"

#include <fmt/core.h>

#include <algorithm>

#include "init/importers.h"
#include "init/knowledge.h"
#include "init/shell.h"
#include "spec/document.h"

namespace cudaimg {
namespace {

bool is_forge(const std::string& channel) {
  return !match(channel, "(.*/)?conda-forge(/.*)?|nodefaults").empty();
}

/// Whether conda-forge has the channel's packages too, under the same names.
bool is_general(const std::string& channel) {
  return is_forge(channel) || !match(channel, "defaults|anaconda|(.*/)?main/?").empty();
}

void add_channel(const Located<std::string>& channel, Strings& channels, Draft& draft) {
  channels.push_back(channel.value);
  if (!is_general(channel.value))
    draft.leave_out(channel.where, channel.value, "packages come from conda-forge or from `pip`");
}

/// pip's form of what follows a conda package's name, less the build.
std::string pip_specifiers(const std::string& version) {
  const Strings loose = match(version, R"(=?(\d[\w.]*?)(\.?\*)?)");
  if (loose.empty()) return version == "*" || version == "=*" ? "" : version;
  const bool whole = loose[2].empty() && std::ranges::count(loose[1], '.') >= 2;
  return "==" + loose[1] + (whole ? "" : ".*");
}

/// Takes in a package that the spec has a field for, or no use for. False for any other.
bool absorb_package(const std::string& name, const std::string& version, const Location& where,
                    Draft& draft) {
  const auto& kinds = known().conda_packages;
  if (name == "python" || name == "pip") {
    draft.want_python(name == "python" ? version : "", where);
  } else if (!match(name, "(lib)?cudnn(-dev)?").empty()) {
    draft.want_cudnn(version, where);
  } else if (kinds.cuda(name) || kinds.libraries(name)) {
    if (kinds.cuda(name)) draft.want_cuda(version, where);
    if (kinds.libraries(name)) draft.toolkit = std::max(draft.toolkit, Draft::Toolkit::libraries);
    draft.spec.cuda.nvcc |= kinds.nvcc(name);
  } else if (kinds.needless(name)) {
    draft.leave_out(where, name, "it serves only conda itself");
  } else {
    return false;
  }
  return true;
}

/// Adds a package such as "conda-forge::numpy=1.26", which was to be looked for in `channels`.
void add_package(const Located<std::string>& package, Strings channels, Draft& draft) {
  const auto& [text, where] = package;
  const Strings parts =
      match(text,
            R"((?:(\S+)::)?(\w[\w.-]*)\s*)"  // The channel and the name.
            R"(([<>=!~]*\s*[\d*][\w.*+]*(?:\s*[,|]\s*[<>=!~]*\s*[\w.*+]+)*)?)"  // The version.
            R"((?:[= ]([\w.*+]+))?)");                                          // The build.
  if (parts.empty())
    return draft.leave_out(where, text, "it is not NAME, NAME=VERSION or NAME=VERSION=BUILD");
  const std::string name = lowercase(parts[2]);
  std::string version = join(split(parts[3], " "), "");
  const std::string& build = parts[4];
  if (absorb_package(name, version, where, draft)) return;

  const auto& kinds = known().conda_packages;
  if (!parts[1].empty()) channels = {parts[1]};
  const bool has_forge = std::ranges::any_of(channels, is_forge);
  const bool general = std::ranges::all_of(channels, is_general);
  if (kinds.torch(name) ? !(has_forge && general) : !(parts[1].empty() || general)) {
    const auto renamed = known().pip_names.find(name);
    const std::string line =
        (renamed == known().pip_names.end() ? name : renamed->second) + pip_specifiers(version);
    add_requirement({line, where}, draft);
    return draft.note(where, fmt::format("conda's `{}` becomes pip's `{}`", text, line));
  }
  if (version.find_first_of("<>=!~") != 0 && !version.empty()) version.insert(0, "=");
  if (build.find('*') != std::string::npos ||
      (has_forge && std::ranges::all_of(channels, is_forge))) {
    if (!build.empty()) version += (version.starts_with('=') ? "=" : " ") + build;
  } else if (!build.empty()) {
    const std::string reason =
        "builds, and system libraries pinned to one, are left out: conda-forge has its own";
    if (std::ranges::count(draft.notes, reason, &Located<std::string>::value) == 0)
      draft.note(where, reason);
    if (kinds.implied(name)) return;
  }
  add_once(draft.spec.conda, name + version);
}

void add_dependency(const Value& item, const Strings& channels, const fs::path& directory,
                    Draft& draft) {
  if (!item.is_map()) return add_package(item.located_text(), channels, draft);
  for (const auto& [name, key, value] : item.members()) {
    if (name != "pip") {
      draft.leave_out(key.where(), name, "a spec has no such installer");
      continue;
    }
    for (const Value& line : value.list())
      add_requirement_line(line.located_text(), directory, draft);
  }
}

/// An environment, whose name is not the image's, or a list of packages.
void add_file(const fs::path& file, const Location& where, const Strings& channels, Draft& draft) {
  if (file.native().ends_with("ml")) {
    const std::string image = draft.spec.name;
    import_conda_environment(file, draft);
    draft.spec.name = image;
    return;
  }
  for (const std::string& line : split(read_text(file), "\r\n")) {
    const std::string package(trim(cut(line, '#').first));
    if (!package.empty()) add_package({package, where}, channels, draft);
  }
}

}  // namespace

void import_conda_environment(const fs::path& file, Draft& draft) {
  const Value document = Value::load(file);
  Strings channels;
  for (const auto& [name, key, value] : document.members()) {
    if (name != "channels" || value.is_null()) continue;
    for (const Value& item : value.list()) add_channel(item.located_text(), channels, draft);
  }
  for (const auto& [name, key, value] : document.members()) {
    if (value.is_null() || name == "channels" || name == "prefix") continue;
    if (name == "dependencies") {
      for (const Value& item : value.list())
        add_dependency(item, channels, file.parent_path(), draft);
    } else if (name == "variables") {
      for (const Value::Member& variable : value.members()) {
        draft.add_variable(variable.name, variable.value.is_null() ? "" : variable.value.text(),
                           variable.key.where());
      }
    } else if (name == "name") {
      draft.spec.name = value.text();
    } else {
      draft.leave_out(key.where(), name, "a spec has no such field");
    }
  }
}

bool add_conda_install(const Strings& arguments, const Location& where, const FindLocal& find,
                       Draft& draft) {
  Strings names = operands(arguments, "-[cnpr]|--(channel|name|prefix|root-prefix|solver)");
  const bool is_environment = !names.empty() && names[0] == "env";
  if (is_environment) names.erase(names.begin());
  if (names.empty() || match(names[0], "install|create|update").empty()) return false;
  names.erase(names.begin());
  if (is_environment && names.empty()) names = {"environment.yml"};
  const Patterns is_file{{R"(.*\.(ya?ml|txt|lock))"}};
  if (std::ranges::any_of(names,
                          [&](const std::string& name) { return is_file(name) && !find(name); }))
    return false;

  Strings channels;
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i - 1] == "-c" || arguments[i - 1] == "--channel")
      add_channel({arguments[i], where}, channels, draft);
  }
  for (const std::string& name : names) {
    if (const auto file = is_file(name) ? find(name) : std::nullopt) {
      add_file(*file, where, channels, draft);
    } else {
      add_package({name, where}, channels, draft);
    }
  }
  return true;
}

Strings without_conda_run(const Strings& words) {
  if (words.size() < 3 || words[1] != "run" ||
      match(words[0], "(.*/)?(conda|mamba|micromamba)").empty())
    return words;
  auto word = words.begin() + 2;
  for (; word != words.end() && word->starts_with('-'); ++word) {
    if (!match(*word, "-[np]|--(name|prefix)").empty() && word + 1 != words.end()) ++word;
  }
  return word == words.end() ? words : Strings(word, words.end());
}

}  // namespace cudaimg
