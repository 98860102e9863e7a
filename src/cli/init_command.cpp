#include <iostream>

#include "base/embedded.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "files/ignore.h"
#include "init/init.h"

namespace cudaimg {
namespace {

constexpr const char* kDefaultSpec = "cudaimg.yaml";

fs::path choose_source() {
  const std::vector<fs::path> files = find_project_files(".");
  if (files.empty()) {
    throw InvalidInput(
        "this directory has no requirements.txt, pyproject.toml, environment.yml, cog.yaml or "
        "Dockerfile",
        "name the file, as in `cudaimg init docker/Dockerfile`");
  }
  const std::string others = join({files.begin() + 1, files.end()}, ", ");
  progress("Reading", files[0].string() + (others.empty() ? "" : " (rather than " + others + ")"));
  return files[0];
}

}  // namespace

int init_command(const Arguments& arguments, Workspace& /*workspace*/) {
  const bool to_stdout = arguments.output == "-";
  const fs::path output = arguments.output.empty() ? kDefaultSpec : arguments.output;
  if (!to_stdout && fs::exists(fs::symlink_status(output))) {
    throw InvalidInput(fmt::format("`{}` already exists", output.string()),
                       "name another file with -o, or print the spec with `-o -`");
  }
  const fs::path directory = fs::absolute(output).parent_path();
  if (!fs::is_directory(directory)) {
    throw InvalidInput(fmt::format("there is no directory `{}`", output.parent_path().string()));
  }
  const fs::path source =
      arguments.import_from.empty() ? choose_source() : fs::path(arguments.import_from);
  const Translation translation = translate(source, directory);
  for (const std::string& note : translation.notes) std::cerr << note << '\n';
  if (to_stdout) {
    std::cout << translation.spec;
  } else {
    // A path from the spec works in every clone of the project, and without a network.
    write_file(directory / kSchemaFile, embedded("help/schema.json"));
    File::create(output).write(
        fmt::format("# yaml-language-server: $schema={}\n{}", kSchemaFile, translation.spec));
    progress("Wrote", fmt::format("{}: review it, then run `cudaimg build {}`", output.string(),
                                  shell_word(output)));
  }
  return 0;
}

}  // namespace cudaimg
