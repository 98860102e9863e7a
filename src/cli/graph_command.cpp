#include "build/locking.h"
#include "cli/destinations.h"
#include "cli/output.h"
#include "explain/forecast_formats.h"

namespace cudaimg {

int graph_command(const Arguments& arguments, Workspace& workspace) {
  const Variants all = load_variants(arguments.spec);
  const Variants chosen = selected(all, arguments.selection);
  const LockFile locks = lock_spec(all, arguments.lock, workspace);
  BuildOptions options{arguments.compression, arguments.secrets, files_written(all, arguments)};
  // The shell has made the file that takes this output, and it is no change to the project.
  options.outputs.push_back(fs::read_symlink("/proc/self/fd/1"));
  Forecast forecast{chosen.at(0).specs.at(0).name};
  for (const Variant& variant : chosen) {
    for (const Spec& spec : variant.specs)
      forecast.add(spec, locks.at(spec.label), options, workspace);
  }
  if (arguments.json) {
    print_json(forecast);
    return 0;
  }
  const std::map<std::string, std::string (*)(const Forecast&)> formats = {
      {"text", format_as_text},
      {"dot", format_as_dot},
      {"mermaid", format_as_mermaid},
      {"svg", format_as_svg}};
  std::cout << formats.at(arguments.format)(forecast);
  return 0;
}

}  // namespace cudaimg
