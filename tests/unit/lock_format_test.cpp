#include "lock/lock.h"
#include "support.h"

namespace cudaimg {

// A new format adds a file and keeps the old ones, which must then still be read.
TEST_CASE("a lock in each format is read without loss") {
  const fs::path file = fs::path(TEST_DATA) / "format-1.lock";
  const LockFile locks = read_lock(file);
  CHECK(locks.at("new").debs.packages.at("dpkg").path == "pool/dpkg_1.deb");
  CHECK(locks.at("old").debs.keys.at("base") == "key");
  CHECK(format_lock(locks) == read_file(file));
}

}  // namespace cudaimg
