#include "cli/commands.h"
#include "cli/output.h"

namespace cudaimg {

int variants_command(const Arguments& arguments, Workspace& /*workspace*/) {
  const Variants variants = load_variants(arguments.spec);
  if (variants[0].name.empty()) throw InvalidInput("the spec has no `matrix`");
  Strings names;
  nlohmann::json rows;
  for (const Variant& variant : variants) {
    names.push_back(variant.name);
    rows.push_back(variant.values);
    rows.back()["variant"] = variant.name;
  }
  if (arguments.gitlab) {
    const nlohmann::json matrix = nlohmann::json::array({{{"VARIANT", names}}});
    print_json({{".variants", {{"parallel", {{"matrix", matrix}}}}}});
  } else if (arguments.json) {
    // On one line, as a step's output must be.
    print_json({{"include", rows}}, -1);
  } else {
    std::cout << join(names, "\n") << '\n';
  }
  return 0;
}

}  // namespace cudaimg
