#pragma once

#include "check/check.h"
#include "check/subject.h"

namespace cudaimg {

// Each adds to `findings`, and has a file of its own.
void check_libraries(const Subject& subject, Findings& findings);
void check_providers(const Subject& subject, Findings& findings);
void check_frameworks(const Subject& subject, Findings& findings);
void check_collisions(const Subject& subject, Findings& findings);
void check_gpu_code(const Subject& subject, const CheckOptions& options, Findings& findings);

}  // namespace cudaimg
