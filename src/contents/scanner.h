#pragma once

#include <memory>

#include "contents/contents.h"

namespace cudaimg {

class ElfScanner;

/// Gathers a layer's contents while its entries stream by. No content makes it throw.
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
  std::unique_ptr<ElfScanner> elf_;
  std::string* file_ = nullptr;  ///< Where the current entry is kept, if it is.
};

}  // namespace cudaimg
