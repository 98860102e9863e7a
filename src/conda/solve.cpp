#include "conda/solve.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/process.h"
#include "net/url.h"

namespace cudaimg {

FilePins solve_conda(const Strings& specs, const Version& glibc, Workspace& workspace) {
  const auto micromamba = find_program("micromamba");
  if (!micromamba)
    throw Error(
        "micromamba, which resolves conda-forge's packages, is neither beside cudaimg nor on PATH",
        "install micromamba");
  const TempPath scratch = workspace.cache().scratch();
  Strings arguments = {*micromamba,
                       "create",
                       "--dry-run",
                       "--json",
                       "--prefix",
                       scratch / "unused",
                       "--platform=linux-64",
                       "--override-channels",
                       "--channel=conda-forge"};
  if (workspace.http().offline()) arguments.emplace_back("--offline");
  arguments.insert(arguments.end(), specs.begin(), specs.end());
  const CommandResult result = run_command(
      {.arguments = arguments, .extra_environment = {{"CONDA_OVERRIDE_GLIBC", glibc.str()}}});

  nlohmann::json answer = nlohmann::json::parse(result.out, nullptr, false);
  if (result.status != 0 || !answer.is_object()) {
    const std::string reason = answer.is_object()
                                   ? answer.value("/log_history/0/message"_json_pointer, result.err)
                                   : result.err;
    throw Error(
        fmt::format("micromamba cannot resolve {}:{}", join(specs, ", "), last_lines(reason, 12)),
        {}, answer.contains("solver_problems") ? Exit::invalid : Exit::failed);
  }
  FilePins pins;
  for (const nlohmann::json& package : answer["actions"]["LINK"]) {
    pins.emplace(
        package.at("name"),
        FilePin{package.at("version"),
                without_secrets(package.at("url")),
                {Digest::from_hex(package.at("sha256").get<std::string>()), package.at("size")}});
  }
  return pins;
}

}  // namespace cudaimg
