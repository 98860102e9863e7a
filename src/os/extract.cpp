#include "os/extract.h"

#include <fmt/core.h>

#include "archive/root_writer.h"
#include "archive/whiteout.h"

namespace cudaimg {
namespace {

RootWriter package_writer(const Root& root) {
  return {root, {.keep_directory_links = true, .on_entry = [](const Entry& entry) {
                   refuse_whiteout(entry.path);
                 }}};
}

}  // namespace

void extract_deb(const fs::path& deb, const Root& root) {
  ArchiveReader members(deb, ArchiveReader::Format::ar);
  while (const auto member = members.next()) {
    if (!member->path.starts_with("data.tar")) continue;
    ArchiveReader data([&] { return members.read(); }, ArchiveReader::Format::tar);
    return package_writer(root).extract(data);
  }
  throw Error(fmt::format("`{}` is not a Debian package", deb.string()));
}

void extract_rpm(const fs::path& rpm, const Root& root) {
  with_context(fmt::format("`{}` is not a whole .deb or .rpm package", rpm.string()), [&] {
    ArchiveReader files(rpm, ArchiveReader::Format::rpm);
    RootWriter writer = package_writer(root);
    while (const auto entry = files.next()) {
      // In cpio, the content of linked files comes with the last of them.
      if (entry->type != EntryType::file && entry->type != EntryType::hard_link) continue;
      writer.add({.path = entry->path}, [&](const Sink& sink) { files.stream(sink); });
    }
  });
}

}  // namespace cudaimg
