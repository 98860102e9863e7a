#pragma once

#include "base/process.h"
#include "init/draft.h"

namespace cudaimg {

/// An image that is described by commands, one after another. What they install goes to the draft,
/// and the rest become steps.
struct DockerStage {
  /// A step, and the state that it was written for.
  struct Action {
    Step step;
    std::string directory;
    Environment variables;
  };

  Draft draft;
  Environment variables;
  /// Those of `variables` that are not in the image, and that programs read by themselves.
  std::set<std::string> exported;
  Strings shell;  ///< Empty for `sh -c`.
  std::string workdir = "/";
  std::set<std::string> directories = {"/"};  ///< The paths that are known to be directories.
  std::vector<FileCopy> mounts;               ///< What the next script alone sees.
  bool has_own_repository = false;
  std::string conda_installer;  ///< The name that it was to be saved under.
  std::vector<Action> actions;
  std::map<std::string, Location> acted_as;  ///< The accounts that steps were written for.

  /// The name of the current user; empty for root or a number.
  std::string account() const;
  /// Adds the steps that give homes to their users, since files and steps are root's.
  void hand_over_homes();
  /// Adds a step as it is.
  void add_action(Step step);
  /// The project's file or directory that was copied to `path`.
  std::optional<fs::path> local_path(const std::string& path) const;
  /// The steps, made to start in `directory` with `env`.
  std::vector<Step> steps(const std::string& directory, const Variables& env) const;
};

/// `path` as seen from `directory`: absolute, normal and without a final slash.
std::string image_path(const std::string& directory, const std::string& path);

}  // namespace cudaimg
