#pragma once

#include "archive/entry.h"
#include "base/process.h"
#include "cuda/request.h"
#include "python/pin.h"
#include "store/workspace.h"

namespace cudaimg {

// The parts of CUDA that have no wheels. Their files are passed on in the layout that
// /usr/local/cuda has for wheels.

/// conda-forge's packages of an old CUDA and its cuDNN. Versions in `previous` stay if they fit.
FilePins pin_runtime(const CudaRequest& request, const FilePins& previous,
                     const WheelTarget& target, Workspace& workspace);
/// Those of a package's files that belong to `libraries`; all if there are none.
void read_runtime(const FilePin& pin, const Strings& libraries, Workspace& workspace,
                  const EntrySink& sink);

bool has_nvcc(const Version& cuda);
/// The packages that hold nvcc and, where the runtime comes without, the headers of some libraries.
/// None if the wheels have nvcc, or nothing has.
FilePins pin_nvcc(const Version& cuda, const Strings& headers_of, const FilePins& previous,
                  const WheelTarget& target, Workspace& workspace);
void read_nvcc(const FilePins& pins, const Version& glibc, Workspace& workspace,
               const EntrySink& sink);

/// The variables from which build tools learn the GPUs, and that there is CUDA though there is no
/// GPU. They ask for machine code for each of `gpus`, which ascend, and PTX for the last.
Environment architecture_variables(const std::vector<Architecture>& gpus);

}  // namespace cudaimg
