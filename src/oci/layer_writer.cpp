#include "oci/layer_writer.h"

#include <fmt/core.h>

#include "archive/tar.h"
#include "archive/whiteout.h"

namespace cudaimg {
namespace {

/// Smaller files are compressed together, which is about as fast and packs them much better.
constexpr uint64_t kSpliceFrom = 32 << 10;

}  // namespace

LayerWriter::LayerWriter(const BlobDirectory& blobs, Compression compression, size_t threads,
                         const std::optional<BlobOrigin>& origin)
    : blobs_(blobs),
      source_(origin ? BlobSource::in(*origin->cache) : BlobSource::in(blobs)),
      compression_(compression),
      blob_(blobs, origin, threads > 1),
      to_diff_id_([this](Bytes bytes) { diff_id_.update(bytes); }, threads > 1),
      compressor_(Compressor::create(
          compression,
          [this](Bytes bytes) {
            blob_.write(bytes);
            activity_.advance(bytes.size());
          },
          [this](Bytes bytes) {
            to_diff_id_.write(bytes);
            scanner_.write(bytes);
          },
          threads)) {}

void LayerWriter::write_header(const Entry& entry) {
  compressor_->write(tar_header(entry));
  scanner_.begin(entry);
  empty_ = false;
}

bool LayerWriter::begin(const Entry& entry) {
  if (const auto taken = written_.find(entry.path); taken != written_.end()) {
    if ((taken->second == EntryType::directory) == (entry.type == EntryType::directory)) {
      return false;
    }
    throw Error(fmt::format("`/{}` would be both a file and a directory", entry.path));
  }
  refuse_whiteout(entry.path);
  if (const std::string parent = parent_of(entry.path); !parent.empty()) {
    begin({.path = parent, .type = EntryType::directory, .mode = 0755});
  }
  written_.emplace(entry.path, entry.type);
  write_header(entry);
  return true;
}

void LayerWriter::add(const Entry& entry, const Content& content) {
  if (!begin(entry)) return;
  uint64_t size = 0;
  if (content) {
    content([&](Bytes bytes) {
      size += bytes.size();
      compressor_->write(bytes);
    });
  }
  if (size != entry.size) throw Error(fmt::format("`/{}` changed while being read", entry.path));
  compressor_->write(tar_padding(size));
}

void LayerWriter::add_file(const std::string& path, Bytes content, uint32_t mode) {
  add({.path = path, .mode = mode, .size = content.size()},
      [&](const Sink& sink) { sink(content); });
}

void LayerWriter::add_zipped(const std::string& path, uint32_t mode, const ZipReader& zip,
                             const ZipEntry& member) {
  const Entry entry{.path = path, .mode = mode, .size = member.checksum.size};
  if (!member.deflated || entry.size < kSpliceFrom) {
    return add(entry, [&](const Sink& sink) { zip.stream(member, sink); });
  }
  if (!begin(entry)) return;
  const auto copied = [this, offset = zip.data_offset(member)](Bytes bytes) mutable {
    blob_.copy(bytes, std::exchange(offset, offset + bytes.size()));
    activity_.advance(bytes.size());
  };
  member.check(compressor_->splice(zip.raw(member), entry.size, copied));
  compressor_->write(tar_padding(entry.size));
}

void LayerWriter::add_whiteout(const std::string& path) {
  write_header({.path = fs::path(parent_of(path)) / (std::string(kWhiteout) + name_of(path))});
}

Layer LayerWriter::finish() {
  compressor_->write(tar_end());
  compressor_->finish();
  to_diff_id_.finish();
  return {.blob = blob_.commit(),
          .diff_id = diff_id_.finish(),
          .name = {},
          .media_type = layer_type(compression_),
          .source = source_,
          .contents = empty_ ? Blob::of({}) : blobs_.add(scanner_.finish())};
}

}  // namespace cudaimg
