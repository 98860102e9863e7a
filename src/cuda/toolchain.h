#pragma once

#include "archive/entry.h"
#include "base/process.h"
#include "cuda/request.h"
#include "store/file_pin.h"
#include "store/workspace.h"

namespace cudaimg {

/// The conda-forge packages that hold nvcc for a CUDA whose wheels lack it; none for another.
FilePins pin_nvcc(const Version& cuda, const Version& glibc, Workspace& workspace);

/// Their files, in the layout that /usr/local/cuda has for the wheels.
void read_nvcc(const FilePins& pins, const Version& glibc, Workspace& workspace,
               const EntrySink& sink);

/// The variables from which build tools learn the GPUs, and that there is CUDA though there is no
/// GPU. They ask for machine code for each of `gpus`, which ascend, and PTX for the last.
Environment architecture_variables(const std::vector<Architecture>& gpus);

}  // namespace cudaimg
