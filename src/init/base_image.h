#pragma once

#include "init/stage.h"

namespace cudaimg {

/// Takes in what an image's name tells of its content.
void start_from(const std::string& image, const Location& where, DockerStage& stage);

/// The project's own system if cudaimg has it, and else the default. `cuda` must be settled, since
/// its nvcc rules out a system whose compilers are too new.
void choose_base(Draft& draft);

}  // namespace cudaimg
