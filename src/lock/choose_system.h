#pragma once

#include "debian/solve.h"
#include "lock/lock.h"
#include "spec/spec.h"

namespace cudaimg {

/// Chooses what a lock says of the base and its OS packages.
class SystemChooser {
 public:
  /// Reads the base, and gives `lock`, which has its request, the base's digest, glibc and CUDA.
  SystemChooser(const Spec& spec, const Lock& previous, Lock& lock, Workspace& workspace);

  /// The Python that the base has or can install, if the spec may need one.
  std::optional<Version> python_on_offer();
  /// Chooses the packages, and the base's Python if the spec needs one and the lock has none.
  void choose_packages();
  /// Chooses the C compiler of the test kernels' runner.
  void choose_runner_tools();
  /// The solver for the image's system, which reads its archive; null if it has no dpkg.
  const DebianSolver* solver();

  [[noreturn]] void refuse_base(const std::string& reason, const std::string& hint) const;

 private:
  bool changed(const char* key) const;
  void read_image_base();

  const Spec& spec_;
  const Lock& previous_;
  Lock& lock_;
  Workspace& workspace_;
  std::optional<Root> root_;  ///< Of an image base.
  std::optional<Interpreter> own_python_;
  std::optional<DebianSolver> solver_;
};

}  // namespace cudaimg
