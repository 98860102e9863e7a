#include "archive/root.h"

#include "archive/root_writer.h"
#include "archive/tar.h"
#include "support.h"

namespace cudaimg {
namespace {

Entry directory_entry(const std::string& path) {
  return {.path = path, .type = EntryType::directory, .mode = 0755};
}

Entry link_entry(const std::string& path, const std::string& target,
                 EntryType type = EntryType::symlink) {
  return {.path = path, .type = type, .target = target};
}

ArchiveReader reader_of(const std::string& tar) {
  return {memory_source(tar), ArchiveReader::Format::tar};
}

/// Extracts a layer of empty files.
void apply(const Root& root, const std::vector<Entry>& entries) {
  std::string tar;
  for (const Entry& entry : entries) tar += tar_header(entry);
  tar += tar_end();
  ArchiveReader reader = reader_of(tar);
  RootWriter(root).extract(reader);
}

}  // namespace

TEST_CASE("libarchive reads what overflows a plain tar header") {
  const std::vector<Entry> entries = {
      {.path = std::string(100, 'n')},
      {.path = std::string(90, 'd') + "/" + std::string(200, 'n') + "\xc3\xa9"},
      link_entry("link", std::string(101, 't')),
      {.path = "large", .size = 9'000'000'000, .owner = {3'000'000, 4'000'000}},
  };
  for (const Entry& entry : entries) {
    const std::string tar = tar_header(entry) + std::string(tar_end());
    const Entry read = reader_of(tar).next().value();
    CHECK(read.path == entry.path);
    CHECK(read.target == entry.target);
    CHECK(read.size == entry.size);
    CHECK(read.owner == entry.owner);
    CHECK(read.time == kFileTime);
  }
}

TEST_CASE("extraction never leaves the root") {
  const TempPath outside = temporary_directory();
  const Root root(outside / "root");
  fs::create_directory(root.directory());
  write_file(outside / "kept", "text");

  apply(root, {link_entry("absolute", outside.path()),
               {.path = "absolute/one"},
               link_entry("up", "../../.."),
               {.path = "up/two"},
               {.path = "absolute/.wh.kept"},
               link_entry("file", outside / "kept"),
               {.path = "file"}});
  CHECK(root.has((outside / "one").native()));
  CHECK(root.has("two"));
  check_contains(failure_of([&] { apply(root, {{.path = "a/../../three"}}); }), "leads out");
  check_contains(failure_of([&] { apply(root, {{.path = ".wh..."}}); }), "leads out");
  check_contains(
      failure_of([&] { apply(root, {link_entry("hard", "absolute/kept", EntryType::hard_link)}); }),
      "No such file");
  CHECK(read_file(outside / "kept") == "text");
  CHECK(std::distance(fs::directory_iterator(outside.path()), {}) == 2);
}

TEST_CASE("whiteouts delete from lower layers only") {
  const TempPath directory = temporary_directory();
  const Root root(directory.path());
  apply(root,
        {{.path = "a/old"}, {.path = "a/sub/old"}, {.path = "b/gone/file"}, {.path = "b/stays"}});
  apply(root, {{.path = "a/sub/new"}, {.path = "a/.wh..wh..opq"}, {.path = "b/.wh.gone"}});
  for (const char* path : {"a/sub/new", "b/stays"}) CHECK(root.has(path));
  for (const char* path : {"a/old", "a/sub/old", "b/gone", "b/.wh.gone"})
    CHECK_FALSE(root.has(path));
}

TEST_CASE("an entry replaces a path of another type") {
  const TempPath directory = temporary_directory();
  const Root root(directory.path());
  apply(root, {{.path = "usr/lib/x"}, link_entry("lib", "usr/lib"), {.path = "dir/file"}});
  CHECK(root.resolve("/lib/./x") == "usr/lib/x");
  apply(root, {directory_entry("lib"), {.path = "dir"}});
  CHECK_FALSE(root.has("lib/x"));
  CHECK(fs::is_regular_file(root.locate("dir")));

  apply(root, {link_entry("loop", "loop")});
  check_contains(failure_of([&] { root.resolve("loop/x"); }), "form a loop");
}

}  // namespace cudaimg
