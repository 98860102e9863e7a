#pragma once

#include "init/dockerfile.h"
#include "init/stage.h"

namespace cudaimg {

/// A COPY, an ADD or a bind mount, with its variables expanded.
struct DockerCopy {
  Strings sources;
  std::string destination;
  std::multimap<std::string, std::string> flags;  ///< By names without dashes.
  bool is_add = false;
  Location where;

  /// Empty if it is not given.
  std::string flag(const std::string& name) const;
};

/// The directory that `docker build` was most likely given: the one with most of the sources.
fs::path find_context(const fs::path& file, const std::vector<Instruction>& instructions);

/// The items of `files` for a copy from the build context.
std::vector<FileCopy> copy_from_context(const DockerCopy& copy, const fs::path& context,
                                        DockerStage& stage);

/// Makes `donor` part of the stage's `build`, and keeps the sources.
void copy_from_stage(const DockerCopy& copy, const DockerStage& donor, DockerStage& stage);

/// Adds a step that writes `content`, for a source that is a here-document.
void copy_text(const DockerCopy& copy, const std::string& name, const std::string& content,
               bool expands, DockerStage& stage);

}  // namespace cudaimg
