#include <deque>

#include "build/locking.h"
#include "build/vendor.h"
#include "cli/cluster_build.h"
#include "cli/diagnostics.h"
#include "cli/output.h"
#include "cli/variant_build.h"

namespace cudaimg {
namespace {

/// The variants' common layers are made once, and then found in the cache or the registry.
std::vector<VariantResult> build_here(const Variants& all, const Variants& chosen,
                                      const Arguments& arguments, Workspace& workspace) {
  std::vector<fs::path> outputs = files_written(chosen, arguments);
  // An earlier call may have left the reports of the others.
  for (const Variant& variant : all) {
    const Arguments own = for_variant(arguments, variant);
    for (const std::string& file : {own.digest_file, own.junit}) {
      if (!file.empty()) outputs.emplace_back(file);
    }
  }
  std::deque<VariantBuild> builds;
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (arguments.task.value_or(i) == i) builds.emplace_back(chosen[i], arguments, workspace);
  }
  LockFile locks = lock_spec(all, arguments.lock, workspace);
  std::vector<VariantResult> results;
  for (VariantBuild& build : builds) {
    const uint64_t downloaded = results.empty() ? 0 : workspace.http().downloaded_bytes();
    const uint64_t uploaded = workspace.http().uploaded_bytes();
    try {
      const Exit exit = build.run(locks, outputs);
      results.push_back({exit, build.report()});
    } catch (const std::exception& error) {
      if (results.empty()) throw;
      // The earlier variants' tags have moved, so their results are still reported.
      const auto described = report_error(error);
      results.push_back({described.exit, {{"variant", build.name()}, {"error", described.text}}});
      break;
    }
    results.back().report.update(
        {{"downloaded_bytes", workspace.http().downloaded_bytes() - downloaded},
         {"uploaded_bytes", workspace.http().uploaded_bytes() - uploaded}});
  }
  return results;
}

std::vector<VariantResult> build_on_cluster(const Variants& all, const Variants& chosen,
                                            const Arguments& arguments, Workspace& workspace) {
  files_written(chosen, arguments);
  const ClusterBuild cluster(chosen, arguments);
  lock_spec(all, arguments.lock, workspace);
  return cluster.run();
}

}  // namespace

int build_command(const Arguments& arguments, Workspace& workspace) {
  const Variants all = load_variants(arguments.spec);
  const Variants chosen = selected(all, arguments.selection);
  if (!arguments.vendor.empty()) workspace.use(read_vendored(arguments.vendor, arguments.spec));
  const std::vector<VariantResult> results =
      (arguments.build_on == Cluster::none ? build_here : build_on_cluster)(all, chosen, arguments,
                                                                            workspace);

  // A spec's output has one shape, however many variants its matrix has.
  const bool several =
      !all[0].name.empty() && arguments.selection.variants.size() != 1 && !arguments.task;
  Exit exit = Exit::done;
  nlohmann::json reports;
  for (const auto& [status, report] : results) {
    if (exit == Exit::done) exit = status;
    reports.push_back(report);
    if (arguments.json || report.value("images", Strings()).empty()) continue;
    std::cout << report.value("digest", "") << (several ? " " + report.value("variant", "") : "")
              << '\n';
  }
  if (arguments.json) print_json(several ? nlohmann::json{{"variants", reports}} : reports.at(0));
  return static_cast<int>(exit);
}

}  // namespace cudaimg
