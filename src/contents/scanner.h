#pragma once

#include <memory>

#include "contents/contents.h"

namespace cudaimg {

class ElfScanner;

/// Gathers a layer's contents while its entries stream by. Malformed content is no error.
class LayerScanner {
 public:
  LayerScanner();
  ~LayerScanner();

  /// Ends the previous entry.
  void begin(const Entry& entry);
  /// The next piece of the current entry's content. Whatever goes beyond its size is ignored.
  void write(Bytes bytes);
  /// The serialized LayerContents.
  [[nodiscard]] std::string finish();

 private:
  void end_entry();

  LayerContents contents_;
  uint64_t left_ = 0;
  uint64_t kept_ = 0;  ///< The bytes in its `binaries` and `files`.
  std::unique_ptr<ElfScanner> elf_;
  std::string* file_ = nullptr;  ///< Where the current entry is kept, if it is.
};

}  // namespace cudaimg
