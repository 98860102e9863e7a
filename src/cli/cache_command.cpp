#include <fmt/core.h>

#include <cmath>

#include "base/progress.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "store/prune.h"

namespace cudaimg {
namespace {

nlohmann::json to_json(const DiskUse& use) {
  return {{"entries", use.entries}, {"bytes", use.bytes}};
}

/// From "20GB", "1.5 GiB", "500m" or a number of bytes.
uint64_t parse_size(const std::string& text) {
  const Strings parts = match(lowercase(text), R"((\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])(i?))?b?)");
  if (parts.empty())
    throw InvalidInput(fmt::format("`{}` is not a size", text), "write it as in 20GB or 512MiB");
  const size_t power = parts[2].empty() ? 0 : std::string_view("kmgt").find(parts[2]) + 1;
  const double bytes = std::stod(parts[1]) * std::pow(parts[3].empty() ? 1000 : 1024, power);
  return static_cast<uint64_t>(std::min(bytes, 1e18));
}

}  // namespace

int cache_dir_command(const Arguments& arguments, Workspace& workspace) {
  if (arguments.json) {
    print_json({{"directory", workspace.cache().directory()}});
  } else {
    std::cout << workspace.cache().directory().string() << '\n';
  }
  return 0;
}

int cache_info_command(const Arguments& arguments, Workspace& workspace) {
  const Cache& cache = workspace.cache();
  nlohmann::json json = {{"directory", cache.directory()}, {"format", Cache::kFormat}};
  std::string text = fmt::format("{} (format {})\n", cache.directory().string(), Cache::kFormat);
  const auto add_line = [&](const std::string& name, const DiskUse& use) {
    text += fmt::format("{:<8}{:>10} in {} entries\n", name, human_size(use.bytes), use.entries);
  };
  DiskUse total;
  for (const auto& [part, use] : measure(cache)) {
    json["parts"][part] = to_json(use);
    add_line(part, use);
    total = {total.entries + use.entries, total.bytes + use.bytes};
  }
  json.update(to_json(total));
  add_line("total", total);
  if (arguments.json) {
    print_json(json);
  } else {
    std::cout << text;
  }
  return 0;
}

int cache_prune_command(const Arguments& arguments, Workspace& workspace) {
  const auto limit =
      arguments.max_size ? std::optional(parse_size(*arguments.max_size)) : std::nullopt;
  const Pruned pruned = prune(workspace.cache(), limit);
  progress("Removed", fmt::format("{} in {} entries; {} stay", human_size(pruned.removed.bytes),
                                  pruned.removed.entries, human_size(pruned.kept.bytes)));
  if (limit && pruned.kept.bytes > *limit)
    progress("Note", "the rest has been used since a cudaimg that is still running started");
  if (arguments.json)
    print_json({{"removed", to_json(pruned.removed)}, {"kept", to_json(pruned.kept)}});
  return 0;
}

}  // namespace cudaimg
