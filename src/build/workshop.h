#pragma once

#include "build/underlay.h"
#include "files/file_set.h"
#include "sandbox/stage.h"

namespace cudaimg {

/// A stage's files all have one time, so make would take what a build on the host has left for up
/// to date.
void mark_as_outdated(const fs::path& file);

/// The plan of a throwaway stage: the image's system and some wheels, with compilers and without a
/// GPU.
class Workshop {
 public:
  /// `wheels` are importable. Results depend on those that `relevant` picks, and on CUDA's.
  Workshop(const BuildContext& context, WheelPins wheels, bool compilers,
           const std::function<bool(const std::string&)>& relevant, LayerGraph& graph);

  /// Adds a layer of the image.
  void add(const LayerGraph::Node& node);

  /// A stage with `source` in /src. What a compiler has made is marked as outdated.
  std::unique_ptr<Stage> open(const FileSet& source) const;
  /// Runs a command in /src, with the variables that point build tools at CUDA and the GPUs.
  void run(Stage& stage, Stage::Command command) const;

  /// A node whose facts are what `work` makes in a stage with `source`. `recipe` is all else that
  /// this depends on. While the cache has an earlier result, a change to a file that its work did
  /// not read costs nothing.
  LayerGraph::Node add_work(const std::string& name, Strings recipe, const FileSet& source,
                            const std::function<Blob(Stage&)>& work, LayerGraph& graph) const;

 private:
  const BuildContext& context_;
  Underlay underlay_;
  Environment env_;
  Strings inputs_;
  bool stub_;
};

}  // namespace cudaimg
