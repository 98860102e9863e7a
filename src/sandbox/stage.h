#pragma once

#include <memory>
#include <span>

#include "archive/root.h"
#include "base/location.h"
#include "oci/capture.h"
#include "oci/image.h"
#include "oci/stack.h"
#include "sandbox/sandbox.h"
#include "sandbox/secrets.h"
#include "sandbox/virtual_owners.h"
#include "store/workspace.h"

namespace cudaimg {

/// A writable copy of some layers, in which commands run one after another, as root.
class Stage {
 public:
  /// The layers are shared through an overlay where the kernel allows one, and copied otherwise.
  Stage(std::span<const Layer> layers, Workspace& workspace);
  /// A copy from the start. dpkg renames directories, which an overlay refuses.
  Stage(std::span<const Layer> layers, const Cache& cache);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  const Root& root() const { return root_; }
  /// Notes the present state. The result must not outlive the stage.
  ChangeCapture watch();

  struct Command {
    std::string title;  ///< How messages refer to it.
    Strings arguments;
    Environment env = {};  ///< Added to build_environment().
    std::string workdir = "/";
    std::vector<Bind> binds = {};
    bool network = false;
    /// Each is a variable, and a file in /run/secrets.
    Secrets secrets = {};
    /// Where the spec has it, if it does.
    Location where = {};
  };
  /// A failure throws, with the errors that the command printed and the path of its whole log.
  void run(const Command& command);

 private:
  void copy(std::span<const Layer> layers);
  void assign_owners(const std::map<std::string, Entry>& entries);
  void separate(const fs::path& link);

  const Cache& cache_;
  TempPath scratch_;
  std::optional<LayerStack> stack_;
  std::optional<Overlay> overlay_;
  Root root_{{}};
  VirtualOwners owners_;
  /// Hard links, and what unpacking had to open up to its owner, by path.
  std::vector<Entry> unusual_;
};

}  // namespace cudaimg
