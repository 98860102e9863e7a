#include "check/subject.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/knowledge.h"
#include "cuda/catalogue.h"
#include "sandbox/sandbox.h"

namespace cudaimg {
namespace {

std::map<int, const Binary*> find_cudas(const ImageView& image) {
  std::map<int, const Binary*> majors;
  for (const char* pattern : {"libcudart.so.*", "libcublas.so.*"}) {
    for (const Binary* library : image.libraries(pattern)) {
      const auto major = parse_number(split(library->name() + ".x", ".")[2]);
      if (major && *major < 100 && !library->is_bundled()) majors.emplace(*major, library);
    }
  }
  return majors;
}

/// Whether the OS's package manager installed it, and so has seen to its needs.
bool is_of_os(const Binary& binary, bool has_dpkg) {
  if (binary.package != nullptr) return !binary.package->is_python();
  static const Strings system = {"usr/bin/*", "usr/sbin/*", "usr/lib*", "bin/*", "sbin/*", "lib*"};
  return !has_dpkg && matches(system, binary.path);
}

bool is_module(const std::string& path) {
  const std::string name = name_of(path);
  return name.ends_with(".abi3.so") || matches("*.cpython-*.so", name) ||
         (matches("*-packages/*.so", path) && !name.starts_with("lib"));
}

/// Nothing for a file that is not worth loading on its own.
std::optional<Role> role_of(const Binary& binary, bool is_command, bool is_of_os) {
  const Knowledge& known = Knowledge::get();
  const std::string path = "/" + binary.path;
  if (binary.is_bundled() || matches(known.ignored, path)) return std::nullopt;
  if (matches(known.essential, path) ||
      (known.is_cuda_library(binary.name()) && !binary.is_in_other_wheel())) {
    return Role::essential;
  }
  if (is_of_os) return is_command ? std::optional(Role::optional) : std::nullopt;
  if (is_command) return Role::essential;
  return is_module(binary.path) ? Role::module : Role::optional;
}

std::set<std::string> find_commands(const Subject& subject, const Strings& command) {
  std::set<std::string> found;
  for (const std::string& word : command) found.insert(subject.image.resolve(word));
  const auto& entries = subject.image.tree().entries();
  for (const std::string& item : split(subject.env.at("PATH"), ":")) {
    const std::string directory = subject.image.resolve(item);
    for (auto it = entries.lower_bound(directory + "/");
         it != entries.end() && it->first.starts_with(directory + "/"); ++it) {
      if (parent_of(it->first) == directory) found.insert(subject.image.resolve(it->first));
    }
  }
  return found;
}

}  // namespace

Subject::Subject(std::span<const LayerContents> layers, Platform platform, Environment variables,
                 const Strings& command)
    : image(layers, platform),
      env(std::move(variables)),
      cudas(find_cudas(image)),
      loader(image, env["LD_LIBRARY_PATH"], !cudas.empty()) {
  env.emplace("PATH", kDefaultPath);
  commands = find_commands(*this, command);
  const bool has_dpkg = !std::ranges::all_of(image.packages(), &InstalledPackage::is_python);
  std::set<const Binary*> reached;
  for (const auto& [path, binary] : image.binaries()) {
    const auto role = role_of(binary, binary.elf->is_program && commands.contains(path),
                              is_of_os(binary, has_dpkg));
    if (!role) continue;
    loads.push_back({&binary, *role, loader.load(binary)});
    for (const Link& link : loads.back().links) {
      if (link.to != &binary) reached.insert(link.to);
    }
  }
  // Alone, such a library lacks the RPATH of whatever loads it.
  std::erase_if(loads, [&](const Load& load) {
    return load.role != Role::essential && reached.contains(load.root);
  });
  // A package with libraries and no extension loads them with ctypes.
  std::set<const InstalledPackage*> with_modules;
  for (const Load& load : loads) {
    if (load.role == Role::module) with_modules.insert(load.root->package);
  }
  for (Load& load : loads) {
    if (load.role == Role::optional && load.root->is_in_other_wheel() &&
        !load.root->elf->is_program && !with_modules.contains(load.root->package)) {
      load.role = Role::module;
    }
  }
}

int Subject::cuda_major() const {
  return cudas.empty() ? CudaCatalogue::get().majors.back().number : cudas.rbegin()->first;
}

const Entry* Subject::find_on_path(const std::string& name) const {
  for (const std::string& directory : split(name.starts_with('/') ? "/" : env.at("PATH"), ":")) {
    if (const Entry* found = image.find(join({directory, name}, "/"))) return found;
  }
  return nullptr;
}

Version Subject::version_of(const Binary& library) {
  const Strings found =
      match(library.is_in_nvidia_wheel() ? library.package->version : name_of(library.path),
            R"((?:.*\.so\.)?(\d{1,9}(?:\.\d{1,9}){2}).*)");
  return found.empty() ? Version() : Version::leading(found[1]);
}

std::string some_of(const Strings& items) {
  constexpr std::ptrdiff_t kShown = 4;
  if (std::ssize(items) <= kShown + 1) return join(items, ", ");
  return fmt::format("{} and {} more", join({items.begin(), items.begin() + kShown}, ", "),
                     items.size() - kShown);
}

}  // namespace cudaimg
