#pragma once

#include "os/repository.h"

namespace cudaimg {

class Fields;
class Value;

// `directory` is the spec's.

OsRepositories read_repositories(const Fields& spec, const fs::path& directory);
CudaInstaller read_installer(const Value& value, const fs::path& directory);

}  // namespace cudaimg
