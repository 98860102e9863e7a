#include "python/scripts.h"

#include <fmt/core.h>

#include "base/ini.h"
#include "base/text.h"
#include "python/venv.h"

namespace cudaimg {
namespace {

std::string launcher(const std::string& name, const std::string& reference) {
  const Strings parts = match(reference, R"(([^\s:;]+)\s*:\s*([^\s:;\[]+)\s*(\[.*\])?)");
  if (parts.empty() || name.empty() || name.find('/') != std::string::npos || name[0] == '.') {
    throw Error(fmt::format("the entry point `{} = {}` is not valid", name, reference));
  }
  return fmt::format(
      "#!/{}/bin/python\nimport sys\n\nfrom {} import {}\n\n"
      "if __name__ == \"__main__\":\n    sys.exit({}())\n",
      kVenv, parts[1], cut(parts[2], '.').first, parts[2]);
}

}  // namespace

std::map<std::string, std::string> entry_point_launchers(std::string_view entry_points) {
  auto sections = parse_ini(entry_points, "=");
  std::map<std::string, std::string> launchers;
  for (const char* section : {"console_scripts", "gui_scripts"}) {
    for (const auto& [name, reference] : sections[section]) {
      launchers[name] = launcher(name, reference);
    }
  }
  return launchers;
}

std::string with_venv_shebang(std::string_view script) {
  // Options after the interpreter's name stay; a carriage return would become part of the name.
  const auto [line, body] = cut(script, '\n');
  const std::string_view options = cut(trim(line), ' ').second;
  return fmt::format("#!/{}/bin/python{}{}\n{}", kVenv, options.empty() ? "" : " ", options, body);
}

}  // namespace cudaimg
