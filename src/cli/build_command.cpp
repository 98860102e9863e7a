#include <deque>

#include "build/locking.h"
#include "build/vendor.h"
#include "cli/cluster_build.h"
#include "cli/diagnostics.h"
#include "cli/output.h"
#include "cli/variant_build.h"

namespace cudaimg {
namespace {

/// The variants' layers are made together. Each variant is then verified, written and tagged.
std::vector<VariantResult> build_here(const Variants& all, const Variants& chosen,
                                      const Arguments& arguments, Workspace& workspace) {
  // An earlier call may have left the files of those that are not chosen.
  const std::vector<fs::path> outputs = files_written(all, arguments);
  std::deque<VariantBuild> builds;
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (arguments.task.value_or(i) == i)
      builds.emplace_back(chosen[i], arguments, outputs, workspace);
  }
  if (builds.empty()) throw InvalidInput("there is no such task");
  LockFile locks = lock_spec(all, arguments.lock, workspace);

  const Stopwatch stopwatch;
  std::vector<ImageOrder> orders;
  for (VariantBuild& build : builds) build.order(locks, orders);
  const std::vector<AssembledImage> images = assemble(orders, workspace);

  std::vector<VariantResult> results;
  std::span rest(images);
  uint64_t downloaded = 0;
  uint64_t uploaded = 0;
  const auto since_last = [](uint64_t& last, uint64_t now) {
    return now - std::exchange(last, now);
  };
  for (VariantBuild& build : builds) {
    const Variant& variant = build.variant();
    try {
      const Exit exit = build.finish(rest.first(variant.specs.size()), locks, stopwatch);
      results.push_back({exit, build.report()});
    } catch (const std::exception& error) {
      if (results.empty()) throw;
      // The earlier variants' tags have moved, so their results are still reported.
      const auto described = report_error(error);
      results.push_back({described.exit, {{"variant", variant.name}, {"error", described.text}}});
      break;
    }
    rest = rest.subspan(variant.specs.size());
    results.back().report.update(
        {{"downloaded_bytes", since_last(downloaded, workspace.http().downloaded_bytes())},
         {"uploaded_bytes", since_last(uploaded, workspace.http().uploaded_bytes())}});
  }
  return results;
}

std::vector<VariantResult> build_on_cluster(const Variants& all, const Variants& chosen,
                                            const Arguments& arguments, Workspace& workspace) {
  const ClusterBuild cluster(chosen, arguments);
  lock_spec(all, arguments.lock, workspace);
  return cluster.run();
}

}  // namespace

int build_command(const Arguments& arguments, Workspace& workspace) {
  const Variants all = load_variants(arguments.spec);
  const Variants chosen = selected(all, arguments.selection);
  check_destinations(chosen, arguments);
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
