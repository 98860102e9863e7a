#pragma once

#include "build/underlay.h"
#include "files/file_set.h"

namespace cudaimg {

/// An item of `files`, with its files listed and hashed.
class Copy {
 public:
  Copy(const FileCopy& request, const BuildContext& context);

  const FileSet& files() const { return files_; }
  /// What the result depends on besides the files.
  std::string options() const;
  /// Passes on the files under their paths in the image. `onto_directory` is whether `to` is one
  /// already.
  void place(bool onto_directory, const std::optional<Owner>& owner, const EntrySink& sink) const;
  const FileCopy& request() const { return request_; }

 private:
  const FileCopy& request_;
  FileSet files_;
  bool one_file_;
};

/// A layer for each item of the spec's `files`.
void add_copy_layers(const BuildContext& context, Underlay& underlay, LayerGraph& graph);

/// Adds the files of the tar file that is the facts of `archive`.
void add_archive(const LayerGraph::Node& archive, PlacedLayer& layer);
/// A layer of the tar file that is the facts of `archive`, whose files are all at `places`.
void add_archive_layer(const std::string& name, const LayerGraph::Node& archive,
                       const Strings& places, const BuildContext& context, Underlay& underlay,
                       LayerGraph& graph);

}  // namespace cudaimg
