#pragma once

#include <map>

#include "archive/entry.h"
#include "archive/root.h"
#include "base/platform.h"
#include "cuda/request.h"
#include "store/cache.h"

namespace cudaimg {

/// The directory of the final layer, and the program in it that tests the GPU.
inline const std::string kVerifierHome = "opt/cudaimg";
inline const std::string kVerifier = kVerifierHome + "/verify";

struct VerifierOptions {
  std::vector<Architecture> architectures;  ///< Ascending.
  bool machine_code = true;                 ///< Before CUDA 11.1, NVRTC makes only PTX.
  bool gpus_listed = false;                 ///< Whether the spec named them.
  Platform platform = {};
};

/// Local copies of the locked tools.
struct VerifierTools {
  std::vector<fs::path> compiler_debs;
  /// Passes on the files of the packages that hold NVRTC and the runtime. What they lack is the
  /// base's.
  std::function<void(const EntrySink&)> read_cuda;
};

/// The sources and options, for a cache key.
Strings verifier_inputs(const VerifierOptions& options);

/// What the runner reads beside the compiled files, by path in the image. The lists are those of
/// the spec's `verify:`, and the architectures that the image's packages have no code for.
std::map<std::string, std::string> verifier_data(const Strings& imports, const Strings& commands,
                                                 const Strings& allowed,
                                                 const std::vector<Architecture>& unsupported);

/// Compiles the kernels with NVRTC, and their runner against `base`'s glibc and the image's
/// libcudart, in a throwaway stage on `base`. Writes `verify` and `kernels/` to `output`.
void compile_verifier(const VerifierOptions& options, const VerifierTools& tools, const Root& base,
                      const Cache& cache, const fs::path& output);

}  // namespace cudaimg
