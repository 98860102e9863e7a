#pragma once

#include "lock/lock.h"
#include "oci/image.h"
#include "os/solver.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

/// Chooses what a lock says of the base and its OS packages.
class SystemChooser {
 public:
  /// Reads the base, and gives `lock`, which has its request, the base's digest, glibc and CUDA.
  SystemChooser(const Spec& spec, const Lock& previous, Lock& lock, Workspace& workspace);

  /// The Python that the base has or can install, if the spec may need one.
  std::optional<Version> python_on_offer();
  /// Chooses the packages, and the base's Python if the spec needs one and the lock has none. Notes
  /// the CUDA that they bring.
  void choose_packages();
  /// Chooses the C compiler of the test kernels' runner.
  void choose_runner_tools();
  /// The solver for the image's system, which reads its archive; null without dpkg and rpm.
  const OsSolver* solver();

  [[noreturn]] void refuse_base(const std::string& reason, const std::string& hint) const;

 private:
  bool changed(const char* key) const;
  void read_image_base();
  void solve_packages(bool add_python);
  void note_cuda();

  const Spec& spec_;
  const Lock& previous_;
  Lock& lock_;
  Workspace& workspace_;
  std::vector<Layer> layers_;  ///< Of an image base.
  std::optional<Root> root_;   ///< The same, unpacked.
  std::optional<PackageFormat> format_ = PackageFormat::deb;
  std::optional<Interpreter> own_python_;
  std::unique_ptr<OsSolver> solver_;
};

}  // namespace cudaimg
