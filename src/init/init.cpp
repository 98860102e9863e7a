#include "init/init.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "init/importers.h"
#include "init/knowledge.h"
#include "init/render.h"
#include "init/settle.h"
#include "spec/patterns.h"

namespace cudaimg {
namespace {

struct Format {
  const char* usual_name;
  const char* any_name;  ///< In lowercase.
  const char* telling_line;
  void (*read)(const fs::path&, Draft&);
};

/// Those that say more about an image come first.
constexpr std::array<Format, 5> kFormats = {{
    {"cog.yaml", R"(cog\b.*\.ya?ml)", R"((build|predict):.*)", import_cog},
    {"Dockerfile|Containerfile", R"((.*[._-])?(docker|container)file([._-].*)?)",
     R"((FROM|from) +\S+( +(AS|as) +\S+)? *)", import_dockerfile},
    {"environment.ya?ml", R"(.*(env|conda).*\.ya?ml)", "dependencies:.*", import_conda_environment},
    {"pyproject.toml", R"(pyproject\.toml|uv\.lock|pylock(\.[^.]+)?\.toml)", "(?!)",
     import_python_project},
    {"requirements.txt", R"(.*\.(txt|in|pip))", "(?!)", import_requirements},
}};

const Format& format_of(const fs::path& file) {
  const std::string content = read_text(file);
  if (trim(content).empty()) throw InvalidInput(fmt::format("`{}` is empty", file.string()));
  const std::string name = lowercase(file.filename().native());
  if (content.find('\0') == std::string::npos) {
    for (const Format& format : kFormats) {
      if (!match(name, format.any_name).empty()) return format;
    }
    for (const Format& format : kFormats) {
      if (Patterns{{format.telling_line}}(content)) return format;
    }
  }
  throw InvalidInput(
      fmt::format("`{}` is not a kind of file that `init` reads", file.string()),
      "name a requirements.txt, pyproject.toml, environment.yml, cog.yaml or Dockerfile");
}

/// Whether a file that has a format's usual name is of use.
bool has_substance(const fs::path& file) {
  return file.filename() != "pyproject.toml" ||
         Patterns{{R"(\s*dependencies\s*=.*)"}}(read_text(file));
}

}  // namespace

std::vector<fs::path> find_project_files(const fs::path& directory) {
  std::vector<fs::path> files;
  for (const Format& format : kFormats) {
    std::set<fs::path> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
      const fs::path name = entry.path().filename();
      if (!match(name.native(), format.usual_name).empty() && entry.is_regular_file()) {
        found.insert(entry.path().lexically_normal());
      }
    }
    files.insert(files.end(), found.begin(), found.end());
  }
  std::stable_partition(files.begin(), files.end(), has_substance);
  return files;
}

Translation translate(const fs::path& file, const fs::path& directory) {
  if (!fs::is_regular_file(file))
    throw InvalidInput(fmt::format("there is no file `{}`", file.string()));
  const fs::path source = fs::canonical(fs::absolute(file).parent_path()) / file.filename();
  Draft draft;
  draft.spec.directory = fs::canonical(directory);
  draft.spec.name = draft.spec.directory.filename();
  format_of(file).read(source, draft);
  if (match(draft.spec.name, kNamePattern).empty()) draft.spec.name.clear();
  settle(draft);
  return {render_spec(draft, source), format_notes(draft, fs::current_path())};
}

}  // namespace cudaimg
