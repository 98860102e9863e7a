#include "debian/deb_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include "archive/reader.h"
#include "archive/whiteout.h"

namespace cudaimg {

void decompress_deb(const fs::path& deb, const fs::path& copy) {
  ArchiveReader members(deb, ArchiveReader::Format::ar);
  const File out = File::create(copy);
  out.write("!<arch>\n");
  while (const auto member = members.next()) {
    const size_t tar = member->path.find(".tar.");
    const std::string name = member->path.substr(0, tar == std::string::npos ? tar : tar + 4);
    const auto header = [&](uint64_t size) {
      return fmt::format("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", name, 0, 0, 0, 100644, size);
    };
    const uint64_t start = out.size();
    uint64_t size = 0;
    out.write(header(size));
    ArchiveReader plain([&] { return members.read(); }, ArchiveReader::Format::bare);
    const bool empty = !plain.next();
    const auto copy_piece = [&] {
      const Bytes bytes = empty ? Bytes() : plain.read();
      limit::kDebPart.check(size += bytes.size(), "the package's content");
      out.write(bytes);
      return bytes;
    };
    if (name == "data.tar") {
      ArchiveReader files(copy_piece, ArchiveReader::Format::tar);
      while (const auto entry = files.next()) refuse_whiteout(entry->path);
    }
    while (!copy_piece().empty()) {
    }
    if (size % 2 != 0) out.write("\n");
    const std::string complete = header(size);
    if (pwrite(out.fd(), complete.data(), complete.size(), static_cast<off_t>(start)) < 0) {
      throw_errno("write", copy.native());
    }
  }
}

}  // namespace cudaimg
