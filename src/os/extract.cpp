#include "os/extract.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "archive/root_writer.h"
#include "base/handle.h"

namespace cudaimg {

void extract_deb(const fs::path& deb, const Root& root) {
  ArchiveReader members(deb, ArchiveReader::Format::ar);
  while (const auto member = members.next()) {
    if (!member->path.starts_with("data.tar")) continue;
    ArchiveReader data([&] { return members.read(); }, ArchiveReader::Format::tar);
    return RootWriter(root, {.keep_directory_links = true}).extract(data);
  }
  throw Error(fmt::format("`{}` is not a Debian package", deb.string()));
}

void extract_rpm(const fs::path& rpm, const Root& root) {
  const Handle<archive, archive_read_free> reader(archive_read_new());
  const auto check = [&](int status) {
    if (status >= ARCHIVE_WARN) return status;
    throw Error(fmt::format("`{}` is not a whole .deb or .rpm package", rpm.string()));
  };
  for (const auto support : {archive_read_support_filter_rpm, archive_read_support_filter_gzip,
                             archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_format_cpio})
    support(reader.get());
  constexpr size_t kBlock = 256 << 10;
  check(archive_read_open_filename(reader.get(), rpm.c_str(), kBlock));
  std::string buffer(kBlock, '\0');
  archive_entry* entry = nullptr;
  while (check(archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF) {
    const char* name = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) != AE_IFREG || name == nullptr) continue;
    const fs::path path = root.locate(clean_path(name));
    fs::create_directories(path.parent_path());
    const File out = File::create(path);
    for (la_ssize_t count = 0;
         (count = archive_read_data(reader.get(), buffer.data(), kBlock)) != 0;) {
      if (count < 0) check(ARCHIVE_FATAL);
      out.write(Bytes(buffer.data(), static_cast<size_t>(count)));
    }
  }
}

}  // namespace cudaimg
