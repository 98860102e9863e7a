#include "lock/lock.h"

#include "target.h"

void cudaimg::fuzz(Bytes input) {
  const auto rewritten = [](Bytes text) {
    return format_lock(read_lock(path_of(File::in_memory(text))));
  };
  const std::string once = rewritten(input);
  try {
    require(rewritten(once) == once, "a lock reads back as it is written");
  } catch (const Error& error) {
    require(false, describe(error).text);
  }
}
