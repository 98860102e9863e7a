#include "conda/package.h"

#include <algorithm>

#include "archive/zip.h"
#include "files/file_set.h"

namespace cudaimg {

void read_conda_package(const FilePin& pin, Workspace& workspace, const EntrySink& sink) {
  fs::path tar = workspace.fetch(pin.blob, {[&] { return pin.source; }}, pin.blob.size);
  const TempPath scratch = workspace.cache().scratch();
  if (pin.source.ends_with(".conda")) {
    const ZipReader zip(tar);
    const auto files = std::ranges::find_if(
        zip.entries(), [](const ZipEntry& entry) { return entry.name.starts_with("pkg-"); });
    if (files == zip.entries().end()) throw Error("`" + pin.source + "` is not a conda package");
    tar = scratch / "files";
    const File file = File::create(tar);
    zip.stream(*files, [&](Bytes bytes) { file.write(bytes); });
  }
  FileSet::archive(pin.blob, [&] {
    return tar;
  }).each([&](const Entry& entry, const Content& content) {
    if (cut(entry.path, '/').first != "info") sink(entry, content);
  });
}

}  // namespace cudaimg
