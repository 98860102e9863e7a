#pragma once

#include "init/stage.h"

namespace cudaimg {

/// Takes in the shell script in `step.command`. What it installs goes to the stage's draft, and the
/// rest becomes a step. True if there is such a rest.
bool add_script(Step step, DockerStage& stage);

}  // namespace cudaimg
