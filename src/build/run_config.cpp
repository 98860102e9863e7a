#include "build/run_config.h"

#include <fmt/core.h>

#include <regex>

#include "check/check.h"
#include "conda/package.h"
#include "cuda/home.h"
#include "python/venv.h"
#include "sandbox/sandbox.h"

namespace cudaimg {
namespace {

/// Replaces $NAME and ${NAME} where NAME is defined, and leaves all other text alone. A
/// variable's reference to itself is dropped if it was not defined, with the colon beside it: an
/// empty item in a search path would mean the current directory.
std::string expand(const std::string& name, const std::string& value, const Environment& defined) {
  const std::regex reference(R"((:?)\$(?:(\w+)|\{(\w+)(?::?-)?\}))");
  std::string expanded;
  auto rest = value.begin();
  for (std::sregex_iterator it(value.begin(), value.end(), reference), end; it != end; ++it) {
    const std::smatch& found = *it;
    const std::string other = found.str(2) + found.str(3);
    if (!defined.contains(other) && other != name) continue;
    expanded.append(rest, std::max(rest, found[0].first));
    rest = found[0].second;
    if (defined.contains(other)) {
      expanded += (expanded.empty() && found[0].first != value.begin() ? "" : found.str(1)) +
                  defined.at(other);
    } else if (expanded.empty() && rest != value.end() && *rest == ':') {
      ++rest;
    }
  }
  return expanded.append(rest, value.end());
}

}  // namespace

Environment with_assigned(Environment env, const Variables& variables) {
  for (const auto& [name, value] : variables) env.insert_or_assign(name, expand(name, value, env));
  return env;
}

Environment image_environment(const BuildContext& context, const Variables& own) {
  Environment env = context.base.inherited().run.env;
  std::string& path = env.try_emplace("PATH", kDefaultPath).first->second;
  if (context.cuda && context.cuda->origin != LockedCuda::Origin::base) {
    path = fmt::format("/{}/bin:/{}/bin:{}", kDriverHome, kCudaHome, path);
    for (const auto& [name, value] : cuda_environment(*context.cuda)) env[name] = value;
  }
  if (!context.spec.conda.empty()) path = fmt::format("/{}/bin:{}", kCondaPrefix, path);
  if (context.lock.python) {
    path = fmt::format("/{}/bin:{}", kVenv, path);
    env["VIRTUAL_ENV"] = "/" + kVenv;
  }
  return with_assigned(env, own);
}

RunConfig make_run_config(const BuildContext& context) {
  const Spec& spec = context.spec;
  RunConfig config = context.base.inherited().run;
  config.env = image_environment(context, spec.env);
  Strings gpus;
  for (const Located<Architecture>& gpu : spec.cuda.gpus) gpus.push_back(gpu.value.str());
  for (const auto& [name, value] :
       Annotations{{kGpusLabel, join(gpus, ",")},
                   {kDriverLabel, spec.cuda.driver ? spec.cuda.driver->value.str() : ""},
                   {kAllowLabel, join(spec.verify.allow, ",")}}) {
    config.labels.erase(name);
    if (!value.empty()) config.labels[name] = value;
  }
  for (const auto& [name, value] : spec.labels) config.labels[name] = value;

  if (spec.user) config.user = spec.user->value;
  if (spec.workdir) config.workdir = *spec.workdir;
  if (spec.entrypoint) {
    config.entrypoint = *spec.entrypoint;
    config.cmd.clear();  // The base's arguments were meant for the base's entry point.
  }
  if (spec.cmd) config.cmd = *spec.cmd;
  return config;
}

}  // namespace cudaimg
