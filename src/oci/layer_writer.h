#pragma once

#include <unordered_map>

#include "archive/compressor.h"
#include "archive/entry.h"
#include "archive/zip.h"
#include "base/activity.h"
#include "contents/scanner.h"
#include "oci/image.h"
#include "store/pieced_blob.h"

namespace cudaimg {

inline std::string layer_type(Compression compression) {
  return kTarLayerType + (compression == Compression::zstd ? "+zstd" : "+gzip");
}

/// Writes a layer straight into a blob directory, hashing it both ways and noting its contents in
/// one pass.
///
/// Missing parents are written first, with mode 755 and owner root. A path is written once: the
/// first entry for it wins.
class LayerWriter {
 public:
  /// With more than one of `threads`, each hash gets its own. With an `origin`, which must be the
  /// one zip file that is added, the blob is stored in pieces.
  LayerWriter(const BlobDirectory& blobs, Compression compression, size_t threads,
              const std::optional<BlobOrigin>& origin = std::nullopt);
  LayerWriter(const LayerWriter&) = delete;
  LayerWriter& operator=(const LayerWriter&) = delete;

  /// About how large the blob will be, for the progress display.
  void expect(uint64_t size) { activity_.expect(size); }

  void add(const Entry& entry, const Content& content = {});
  void add_file(const std::string& path, Bytes content, uint32_t mode = 0644);
  /// Adds a member of a zip file. A large one is spliced in without being recompressed.
  void add_zipped(const std::string& path, uint32_t mode, const ZipReader& zip,
                  const ZipEntry& member);

  /// Deletes `path` from the lower layers. Its parent must have been added.
  void add_whiteout(const std::string& path);

  [[nodiscard]] Layer finish();

 private:
  void write_header(const Entry& entry);
  /// Writes the header, unless the path is taken.
  bool begin(const Entry& entry);

  Activity activity_{"Packing", "a layer"};
  BlobDirectory blobs_;
  BlobSource source_;
  Compression compression_;
  PiecedBlobWriter blob_;
  Sha256 diff_id_;
  Relay to_diff_id_;
  LayerScanner scanner_;
  bool empty_ = true;
  std::unique_ptr<Compressor> compressor_;
  std::unordered_map<std::string, EntryType> written_;
};

}  // namespace cudaimg
