#pragma once

#include "oci/descriptor.h"

namespace cudaimg {

/// Parses a manifest, an index or a config that someone else may have written.
Json parse_document(Bytes text);

/// `blob`, unless it is too large to be one of those.
Blob document_blob(const Blob& blob);

}  // namespace cudaimg
