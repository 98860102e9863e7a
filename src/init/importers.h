#pragma once

#include "init/draft.h"

namespace cudaimg {

// Each adds to `draft` what `file`, an absolute path, asks for.

void import_requirements(const fs::path& file, Draft& draft);
/// A pyproject.toml, or its uv.lock or pylock.toml.
void import_python_project(const fs::path& file, Draft& draft);
void import_conda_environment(const fs::path& file, Draft& draft);
void import_cog(const fs::path& file, Draft& draft);
void import_dockerfile(const fs::path& file, Draft& draft);

}  // namespace cudaimg
