#include "conda/solve.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "conda/micromamba.h"

namespace cudaimg {
namespace {

using Json = nlohmann::json;

/// The chosen packages' records.
Json solve_with(const CondaQuery& query, const Strings& pinned, Workspace& workspace) {
  const TempPath scratch = workspace.cache().scratch();
  Strings arguments = {"create",
                       "--dry-run",
                       "--json",
                       "--prefix",
                       scratch / "unused",
                       fmt::format("--platform={}", query.platform->conda),
                       "--override-channels",
                       "--channel=" + kCondaChannel};
  if (workspace.http().offline()) arguments.emplace_back("--offline");
  arguments.insert(arguments.end(), query.specs.begin(), query.specs.end());
  Environment variables = {{"CONDA_OVERRIDE_GLIBC", query.glibc.str()},
                           {"CONDA_OVERRIDE_CUDA", query.cuda ? query.cuda->str() : ""},
                           {"CONDA_OVERRIDE_ARCHSPEC", query.platform->machine},
                           {"CONDA_OVERRIDE_LINUX", "5.4"}};
  if (!pinned.empty()) variables["MAMBA_PINNED_PACKAGES"] = join(pinned, ",");
  const CommandResult result = run_micromamba(arguments, variables);

  Json answer = Json::parse(result.out, nullptr, false);
  if (result.status == 0 && answer.is_object()) return answer["actions"]["LINK"];
  const std::string reason = answer.is_object()
                                 ? answer.value("/log_history/0/message"_json_pointer, result.err)
                                 : result.err;
  const std::string message = fmt::format("micromamba cannot resolve {}:{}",
                                          join(query.specs, ", "), last_lines(reason, 14));
  if (answer.contains("solver_problems") || reason.find("MatchSpec") != std::string::npos)
    throw InvalidInput(message);
  throw Error(message);
}

/// All the old versions stay but for those of the packages that the specs name; or failing that,
/// none need.
Json solve(const CondaQuery& query, Workspace& workspace) {
  std::vector<Strings> attempts(2, query.pinned);
  for (const auto& pin : query.keep) {
    const auto names = [&](const std::string& spec) { return conda_name(spec) == pin.first; };
    if (std::ranges::any_of(query.pinned, names)) continue;
    attempts[0].push_back(pin.first + "==" + pin.second.version);
    if (std::ranges::none_of(query.specs, names)) attempts[1].push_back(attempts[0].back());
  }
  for (const Strings& pinned : attempts) {
    try {
      if (pinned != query.pinned) return solve_with(query, pinned, workspace);
    } catch (const InvalidInput&) {
      continue;
    }
  }
  return solve_with(query, query.pinned, workspace);
}

std::string address_of(const Json& record) {
  std::string url = without_credentials(record.at("url").get<std::string>(), UrlQuery::drop);
  if (url.find("/t/*****/") != std::string::npos) {
    throw InvalidInput("micromamba does not reveal the token in its mirror's address",
                       "take it out of the address, and put the login in ~/.netrc");
  }
  return url;
}

}  // namespace

std::string conda_name(std::string_view spec) {
  return lowercase(spec.substr(0, spec.find_first_of(" =<>!~[")));
}

CondaSolution solve_conda(const CondaQuery& query, Workspace& workspace) {
  std::map<std::string, Json> records;
  for (const Json& record : solve(query, workspace)) records.emplace(record.at("name"), record);

  CondaSolution solution;
  for (Strings waiting = query.specs; !waiting.empty();) {
    const std::string name = conda_name(waiting.back());
    waiting.pop_back();
    if (!records.contains(name)) continue;  // Seen already, or virtual.
    const Json record = records.extract(name).mapped();
    if (std::ranges::count(query.provided, name) > 0) {
      solution.needed_of_provided.push_back(name);
      continue;
    }
    solution.pins.emplace(name, FilePin{record.at("version"),
                                        address_of(record),
                                        {Digest::from_hex(record.at("sha256").get<std::string>()),
                                         record.at("size")}});
    for (const std::string& dependency : record.value("depends", Strings())) {
      waiting.push_back(dependency);
      if (conda_name(dependency) == "python") solution.python_packages.push_back(name);
    }
  }
  return solution;
}

}  // namespace cudaimg
