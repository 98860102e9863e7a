#include "cuda/catalogue.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/embedded.h"

namespace cudaimg {
namespace {

Version version_of(const YAML::Node& node) {
  return Version::leading(node.Scalar());
}

std::map<Version, Version> versions_of(const YAML::Node& map) {
  std::map<Version, Version> versions;
  for (const auto& pair : map) versions[version_of(pair.first)] = version_of(pair.second);
  return versions;
}

CudaCatalogue::Supplier supplier_of(const YAML::Node& node) {
  using enum CudaCatalogue::Supplier;
  return std::map<std::string, CudaCatalogue::Supplier>{
      {"wheels", wheels}, {"conda", conda}, {"archives", archives}}
      .at(node.Scalar());
}

/// The value of the last key up to `cuda`, or else of the first.
const Version& in_force(const std::map<Version, Version>& table, const Version& cuda) {
  const auto next = table.upper_bound(cuda);
  return (next == table.begin() ? next : std::prev(next))->second;
}

CudaCatalogue load_catalogue() {
  using Names = std::map<std::string, std::string>;
  const YAML::Node data = YAML::Load(std::string(embedded("cuda.yaml")));
  CudaCatalogue catalogue;
  for (const YAML::Node& major : data["majors"]) {
    catalogue.majors.push_back({major["major"].as<int>(), version_of(major["driver"]),
                                version_of(major["cudnn"]), major["suffix"].Scalar(),
                                major["crt"].as<std::string>(""),
                                major["compiler"].as<Strings>(Strings()),
                                supplier_of(major["runtime"]), supplier_of(major["nvcc"])});
  }
  for (const YAML::Node& group : data["releases"]) {
    for (const YAML::Node& version : group["versions"]) {
      for (const YAML::Node& number : group["architectures"]) {
        catalogue.releases[version_of(version)].push_back({number.as<int>()});
      }
    }
  }
  for (const auto& gpu : data["integrated"])
    catalogue.integrated[{gpu.first.as<int>()}] = version_of(gpu.second);
  catalogue.cudnn_cutoff = version_of(data["cudnn_cutoff"]["version"]);
  catalogue.cudnn_cutoff_architecture = {data["cudnn_cutoff"]["architecture"].as<int>()};
  catalogue.libraries = data["libraries"].as<Names>();
  catalogue.default_libraries = data["default_libraries"].as<Strings>();
  catalogue.compiler_parts = data["compiler_parts"].as<Names>();
  catalogue.versioned_wheels = data["versioned_wheels"].as<Strings>();
  catalogue.constraints = data["constraints"].as<Strings>();
  catalogue.frameworks = data["frameworks"].as<Strings>();
  catalogue.abi_packages = data["abi_packages"].as<Strings>();
  catalogue.linked_by = data["linked_by"].as<Names>();
  catalogue.drivers = versions_of(data["drivers"]);
  catalogue.last_cudnn = versions_of(data["last_cudnn"]);
  catalogue.gcc = versions_of(data["gcc"]);
  const YAML::Node archives = data["archives"];
  catalogue.archives = {archives["variable"].Scalar(), archives["url"].Scalar(),
                        archives["releases"].as<Strings>(), archives["compiler"].as<Strings>()};
  catalogue.conda_runtime = data["conda_runtime"].as<Strings>();
  catalogue.conda_libraries = data["conda_libraries"].as<Names>();
  catalogue.conda_request = data["conda_request"].as<Strings>();
  catalogue.conda_compiler = data["conda_compiler"].as<Strings>();
  catalogue.companions = data["companions"].as<Names>();
  for (const auto& group : data["gpus"]) {
    for (const YAML::Node& name : group.second) {
      catalogue.gpus[name.Scalar()] = {group.first.as<int>()};
    }
  }
  return catalogue;
}

std::string squeezed(std::string_view name) {
  return join(split(lowercase(name), " -_"), "");
}

}  // namespace

const CudaCatalogue& CudaCatalogue::get() {
  static const CudaCatalogue catalogue = load_catalogue();
  return catalogue;
}

bool CudaCatalogue::covers(const Version& cuda) const {
  return std::ranges::any_of(
             releases,
             [&](const auto& release) { return release.first.starts_with(cuda.first(2)); }) ||
         cuda > releases.rbegin()->first;
}

const CudaCatalogue::Major& CudaCatalogue::major_of(const Version& cuda) const {
  const auto found = std::ranges::find(majors, cuda.field(0), &Major::number);
  if (found != majors.end()) return *found;
  return cuda.field(0) < majors.front().number ? majors.front() : majors.back();
}

const std::vector<Architecture>& CudaCatalogue::architectures_of(const Version& cuda) const {
  const auto newest = std::find_if(releases.rbegin(), releases.rend(), [&](const auto& release) {
    return release.first.starts_with(cuda.first(2));
  });
  return (newest == releases.rend() ? releases.rbegin() : newest)->second;
}

bool CudaCatalogue::binds_extensions(const std::string& package) const {
  return std::ranges::count(frameworks, package) + std::ranges::count(abi_packages, package) > 0;
}

int CudaCatalogue::newest_gcc(const Version& cuda) const {
  return in_force(gcc, cuda).field(0);
}

Version CudaCatalogue::newest_cudnn(const Version& cuda) const {
  return in_force(last_cudnn, cuda);
}

Version CudaCatalogue::oldest_driver(const Version& cuda) const {
  return drivers.contains(cuda.first(2)) ? drivers.at(cuda.first(2)) : major_of(cuda).driver;
}

std::optional<Architecture> CudaCatalogue::parse_gpu(std::string_view text) const {
  const Strings parts = match(lowercase(text), R"((?:sm_?|compute_)?(\d{1,2})\.?(\d)[af]?)");
  if (!parts.empty()) return Architecture{std::stoi(parts[1] + parts[2])};
  for (const auto& [name, architecture] : gpus) {
    if (squeezed(name) == squeezed(text)) return architecture;
  }
  return std::nullopt;
}

Strings CudaCatalogue::gpu_names() const {
  Strings names;
  for (const auto& [name, architecture] : gpus) {
    names.insert(names.end(), {name, architecture.str()});
  }
  return names;
}

}  // namespace cudaimg
