#include "init/knowledge.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/embedded.h"

namespace cudaimg {
namespace {

InitKnowledge load_knowledge() {
  using Names = std::map<std::string, std::string>;
  const YAML::Node data = YAML::Load(std::string(embedded("init.yaml")));
  InitKnowledge all;
  all.default_base = data["default_base"].Scalar();
  all.default_cuda = Version::leading(data["default_cuda"].Scalar());
  all.oldest_gcc = data["oldest_gcc"].as<decltype(all.oldest_gcc)>();
  all.runtime_libraries = data["runtime_libraries"].as<Strings>();
  all.conda_images = {data["conda_images"].as<Strings>()};
  for (const auto& [torch, cuda] : data["torch"].as<Names>()) {
    all.torch[Version::leading(torch)] = Version::leading(cuda);
  }
  all.architectures = data["architectures"].as<decltype(all.architectures)>();
  all.pip_names = data["pip_names"].as<Names>();

  const auto read = [&](auto& fields, const char* group, auto... names) {
    fields = {Patterns{data[group][names].template as<Strings>()}...};
  };
  read(all.conda_packages, "conda_packages", "cuda", "libraries", "nvcc", "need_cuda", "use_cudnn",
       "torch", "needless", "implied");
  read(all.python_packages, "python_packages", "need_cuda", "need_cudnn", "need_nvcc",
       "bring_torch");
  read(all.os_packages, "os_packages", "python", "cuda", "nvcc", "compilers");
  read(all.variables, "variables", "needless", "gpus", "indexes", "for_builds");
  read(all.commands, "commands", "needless", "install_conda", "set_up_conda", "network", "compile",
       "add_repository");
  return all;
}

}  // namespace

bool Patterns::operator()(std::string_view text) const {
  const std::string pattern = join(alternatives, "|");
  return std::ranges::any_of(
      split(text, "\n"), [&](const std::string& line) { return !match(line, pattern).empty(); });
}

const InitKnowledge& known() {
  static const InitKnowledge knowledge = load_knowledge();
  return knowledge;
}

}  // namespace cudaimg
