#include "registry/challenge.h"

#include "base/text.h"

namespace cudaimg {
namespace {

std::string take_value(std::string_view& text) {
  take(text, text.find_first_not_of(" \t"));
  if (!text.starts_with('"')) return std::string(take(text, text.find_first_of(", \t")));
  take(text, 1);
  std::string value;
  for (std::string_view next; !text.empty() && (next = take(text, 1)) != "\"";) {
    value += next == "\\" ? take(text, 1) : next;
  }
  return value;
}

}  // namespace

Challenge Challenge::parse(std::string_view header) {
  Challenge challenge;
  while (true) {
    take(header, header.find_first_not_of("=, \t"));
    if (header.empty()) return challenge;
    const std::string name = lowercase(take(header, header.find_first_of("=, \t")));
    take(header, header.find_first_not_of(" \t"));
    if (header.starts_with('=')) {
      take(header, 1);
      challenge.parameters[name] = take_value(header);
    } else if (challenge.scheme == "bearer") {
      return challenge;
    } else {
      challenge = {name, {}};
    }
  }
}

}  // namespace cudaimg
