#include <fmt/core.h>

#include <fstream>

#include "cli/commands.h"
#include "cli/output.h"
#include "explain/difference_formats.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

using Sides = std::vector<DiffSide>;

/// The lock may be a pipe, as from `git show`, and is empty where a branch has none.
Sides read_locks(const std::string& file) {
  std::ifstream stream(file);
  if (!stream) throw InvalidInput(fmt::format("cannot read the lock `{}`", file));
  const File copy = File::in_memory(std::string(std::istreambuf_iterator<char>(stream), {}));
  Sides sides;
  if (copy.size() == 0) return sides;
  const fs::path path =
      fs::is_regular_file(file) ? file : fmt::format("/proc/self/fd/{}", copy.fd());
  for (const auto& [label, lock] : read_lock(path)) sides.push_back(DiffSide::of(label, lock));
  return sides;
}

Sides read_side(const std::string& text, bool files, Workspace& workspace) {
  std::error_code no_path;
  if (fs::is_directory(text, no_path))
    throw InvalidInput(fmt::format("`{}` is a directory", text), "for a layout, write oci:DIR");
  if (text.ends_with(".yaml") || text.ends_with(".yml"))
    throw InvalidInput(fmt::format("`{}` is a spec", text), "name its lock, or its image");
  if (text.ends_with(".lock") || fs::exists(text, no_path)) {
    if (files) throw InvalidInput("--files needs two images");
    return read_locks(text);
  }
  Sides sides;
  const ImageSet set = read_images(parse_reference(text), workspace);
  for (const StoredImage& stored : set.images) sides.push_back(DiffSide::of(stored));
  return sides;
}

}  // namespace

int diff_command(const Arguments& arguments, Workspace& workspace) {
  const Sides before = read_side(arguments.compared.at(0), arguments.files, workspace);
  const Sides after = read_side(arguments.compared.at(1), arguments.files, workspace);
  const std::vector<Difference> differences = compare(before, after, arguments.files, workspace);
  if (arguments.json) {
    const bool single = differences.size() == 1;
    print_json(single ? nlohmann::json(differences[0]) : nlohmann::json{{"images", differences}});
    return 0;
  }
  Strings texts;
  for (const Difference& difference : differences) {
    texts.push_back(
        (arguments.format == "markdown" ? format_as_markdown : format_as_text)(difference));
  }
  std::cout << join(texts, "\n");
  return 0;
}

}  // namespace cudaimg
