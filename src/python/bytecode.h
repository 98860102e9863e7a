#pragma once

#include "archive/root.h"
#include "python/pin.h"
#include "python/wheel.h"
#include "store/workspace.h"

namespace cudaimg {

/// The .pyc files of one wheel, compiled by the image's own Python.
///
/// Python's output can depend on what the same process compiled earlier. So the sources are cut
/// into batches by their sizes alone, and each batch gets a fresh process.
class Bytecode {
 public:
  /// Compiles, on as many processors as are free. `root` is where `python` is installed.
  Bytecode(const Wheel& wheel, Interpreter python, const Root& root, Workspace& workspace);

  void install(LayerWriter& layer) const;

 private:
  using Batch = std::vector<const Wheel::Member*>;

  void compile(const Wheel& wheel, size_t batch, const Root& root) const;
  fs::path output_of(size_t batch) const { return scratch_ / std::to_string(batch); }

  Interpreter python_;
  TempPath scratch_;
  std::vector<Batch> batches_;
};

}  // namespace cudaimg
