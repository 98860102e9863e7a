#include "os/settings_files.h"

#include <algorithm>
#include <set>

namespace cudaimg {

Strings files_in(const Root& root, const std::string& directory, const Strings& extensions) {
  std::set<std::string> paths;
  std::error_code absent;
  for (const fs::directory_entry& file : fs::directory_iterator(root.locate(directory), absent)) {
    if (std::ranges::count(extensions, file.path().extension().string()) > 0) {
      paths.insert(directory + "/" + file.path().filename().string());
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace cudaimg
