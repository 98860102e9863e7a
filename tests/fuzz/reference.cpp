#include "transport/reference.h"

#include "target.h"

void cudaimg::fuzz(Bytes input) {
  const ImageReference reference = parse_reference(input);
  const std::string text = to_string(reference);
  if (std::holds_alternative<ImageName>(reference)) {
    require(text.find_first_of(" \r\n?#%\\") == Bytes::npos && text.find("/.") == Bytes::npos,
            "a name is safe in a URL");
  }
  require(to_string(parse_reference(text)) == text, "a reference reads back as it is printed");
}
