#pragma once

#include "contents/contents.h"

namespace cudaimg {

/// Finds the fatbins, nvcc's containers of GPU code, in a file that streams by.
///
/// The section table that locates them comes last, so they are found by their magic number, which
/// is aligned to 8 bytes. Inside one, only each entry's header is read.
class FatbinScanner {
 public:
  void write(Bytes bytes);
  /// Ascending, with machine code before PTX.
  std::vector<GpuCode> code() const;

 private:
  /// Takes what it can use from the start of `bytes`, and returns how much that is.
  size_t consume(Bytes bytes);
  void read_entry();

  uint64_t offset_ = 0;
  uint64_t next_ = 0;  ///< Nothing before this offset is of interest.
  uint64_t end_ = 0;   ///< Of the current fatbin; 0 outside one.
  std::string header_;
  std::map<std::tuple<int, int, char>, uint64_t> sizes_;
};

}  // namespace cudaimg
