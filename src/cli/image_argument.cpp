#include "cli/image_argument.h"

#include <fmt/core.h>

namespace cudaimg {

ImageReference parse_image_argument(const std::string& text) {
  std::error_code no_path;
  if (fs::exists(fs::path(text) / "oci-layout", no_path)) {
    throw InvalidInput(fmt::format("`{}` is a directory", text),
                       "for a layout, write " + shell_word("oci:" + text));
  }
  if (text.ends_with(".tar") && fs::is_regular_file(text, no_path)) {
    throw InvalidInput(fmt::format("`{}` is a file", text),
                       "start it with oci-archive: or docker-archive:");
  }
  return parse_reference(text);
}

}  // namespace cudaimg
