#pragma once

#include <map>
#include <optional>

#include "store/blobs.h"

namespace cudaimg {

/// What was made from one layer key. With it, a layer can be used without being at hand.
struct LayerRecord {
  std::string name;
  Blob blob;
  Digest diff_id;
  /// What later layers need to know about this one.
  Blob facts;

  bool operator==(const LayerRecord&) const = default;
};

/// By key.
using LayerRecords = std::map<Digest, LayerRecord>;

/// One line for each record.
std::string format_records(const LayerRecords& records);
/// Skips damaged lines.
LayerRecords parse_records(std::string_view text);

}  // namespace cudaimg
