#include <zlib.h>

#include "archive/reader.h"
#include "python/wheel.h"
#include "target.h"

namespace cudaimg {
namespace {

constexpr size_t kLargest = 1 << 20;

/// What zlib makes of `deflated`, if that is one whole stream of at most `limit` bytes.
std::optional<std::string> zlib_inflate(std::string deflated, int window, size_t limit) {
  z_stream stream{};
  require(inflateInit2(&stream, window) == Z_OK, "zlib starts");
  stream.next_in = reinterpret_cast<Bytef*>(deflated.data());
  stream.avail_in = static_cast<uInt>(deflated.size());
  std::string plain;
  int status = Z_OK;
  while (status == Z_OK && plain.size() <= limit) {
    plain.resize(stream.total_out + (64 << 10));
    stream.next_out = reinterpret_cast<Bytef*>(&plain[stream.total_out]);
    stream.avail_out = 64 << 10;
    status = inflate(&stream, Z_NO_FLUSH);
    plain.resize(stream.total_out);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END && stream.avail_in == 0 ? std::optional(plain) : std::nullopt;
}

/// The tar archive in the layer that `fill` writes, as zlib reads it.
std::string layer_of(const std::function<void(LayerWriter&)>& fill) {
  const TempPath directory(fs::temp_directory_path());
  fs::create_directory(directory.path());
  const BlobDirectory blobs(directory.path(), directory.path());
  LayerWriter writer(blobs, Compression::gzip, 1);
  fill(writer);
  const Layer layer = writer.finish();
  std::string tar =
      zlib_inflate(read_file(blobs.path(layer.blob.digest)), 16 + MAX_WBITS, SIZE_MAX).value_or("");
  require(Digest::of(tar) == layer.diff_id, "a layer is one gzip member, and has its diff ID");
  return tar;
}

/// A changed stream fails its CRC, so the entry is given the checksum of what zlib reads.
void splice(const ZipReader& zip, ZipEntry entry) {
  const DeflateSource raw = zip.raw(entry);
  std::string deflated(raw.size, '\0');
  raw.read(0, deflated.data(), deflated.size());
  const auto content = zlib_inflate(deflated, -MAX_WBITS, kLargest);
  if (content) (entry.checksum = {}).update(*content);
  const std::string tar =
      layer_of([&](LayerWriter& layer) { layer.add_zipped("file", 0644, zip, entry); });
  require(!content || tar.compare(512, content->size(), *content) == 0, "the content is zlib's");
}

void install(const fs::path& file) {
  const Wheel wheel("demo", file);
  const std::string tar = layer_of([&](LayerWriter& layer) { wheel.install(layer); });
  try {
    ArchiveReader reader(memory_source(tar), ArchiveReader::Format::tar);
    while (const auto entry = reader.next()) {
      require((entry->path + "/").starts_with("opt/venv/") || entry->path == "opt",
              "a wheel stays in the virtual environment");
      require(entry->path.find("/.wh.") == Bytes::npos, "a wheel deletes nothing");
    }
  } catch (const Error& error) {
    require(false, describe(error).text);
  }
}

}  // namespace

void fuzz(Bytes input) {
  const File file = File::in_memory(input);
  const ZipReader zip(path_of(file));
  if (!zip.entries().empty() && zip.entries()[0].deflated) splice(zip, zip.entries()[0]);
  install(path_of(file));
}

}  // namespace cudaimg
