#include "registry/challenge.h"

#include "base/text.h"
#include "target.h"

void cudaimg::fuzz(Bytes input) {
  const Challenge challenge = Challenge::parse(input);
  std::string header = challenge.scheme;
  for (const auto& [name, value] : challenge.parameters) {
    const std::string quoted = replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\"");
    header += fmt::format(R"( {}="{}",)", name, quoted);
  }
  require(Challenge::parse(header) == challenge, "a challenge reads back as it is written");
}
