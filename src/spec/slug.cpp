#include "spec/slug.h"

namespace cudaimg {

std::string slug(std::string_view text) {
  std::string result;
  std::string gap;
  for (const unsigned char c : text) {
    if (c > 127 || std::isalnum(c) == 0) {
      gap += static_cast<char>(c);
      continue;
    }
    if (!result.empty() && !gap.empty()) result += gap == "." ? '.' : '-';
    result += static_cast<char>(c);
    gap.clear();
  }
  return result;
}

}  // namespace cudaimg
