#include "python/venv.h"

#include <fmt/core.h>

#include "sandbox/sandbox.h"

namespace cudaimg {

void add_venv(const Interpreter& python, bool inherit, GeneratedFiles& files) {
  const std::string versioned = python.versioned_name();
  files.file(kVenv + "/pyvenv.cfg",
             fmt::format("home = {}\ninclude-system-site-packages = {}\nversion = {}\n",
                         parent_of(python.path), inherit, python.version.str()));
  files.link(kVenv + "/bin/python", python.path);
  files.link(kVenv + "/bin/python3", "python");
  files.link(kVenv + "/bin/" + versioned, "python");
  files.file(kVenv + "/bin/activate",
             fmt::format("export VIRTUAL_ENV=/{0}\nexport PATH=\"/{0}/bin:$PATH\"\n", kVenv));
  files.directory(kSitePackages);
  files.link(kVenv + "/lib/" + versioned, "python");
  files.link(kVenv + "/lib64", "lib");
  files.directory(kVenvHeaders);
  files.link(parent_of(kVenvHeaders) + "/" + versioned, "python");
}

std::optional<Interpreter> find_interpreter(const Root& root, const std::string& search_path) {
  for (const std::string& directory : split(search_path, ":")) {
    const std::string path = "/" + root.resolve(directory + "/python3");
    if (!fs::is_regular_file(root.locate(path))) continue;
    const std::string version =
        run_build_step({.root = root.directory(),
                        .read_only = true,
                        .command = {path, "-I", "-S", "-c", "import sys; print(sys.version)"}});
    return Interpreter{path, Version::leading(version)};
  }
  return std::nullopt;
}

}  // namespace cudaimg
