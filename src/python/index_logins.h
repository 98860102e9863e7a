#pragma once

#include "base/file.h"
#include "base/text.h"

namespace cudaimg {

/// The URLs in requirement lines, with `${NAME}` replaced as pip and uv replace it.
Strings urls_in(const Strings& lines);

/// The indexes in uv's variables and in its settings for `directory`, each with the login that uv
/// would use. uv resolves with them, and cudaimg needs them to download.
Strings uv_index_urls(const fs::path& directory);

}  // namespace cudaimg
