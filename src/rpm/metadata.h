#pragma once

#include "rpm/sources.h"

namespace cudaimg {

/// A repository's repomd.xml, from the first mirror that has one to be trusted.
struct RpmMetadata {
  struct List {
    std::string url;
    Blob blob;

    std::string read(Workspace& workspace) const;
  };
  std::string mirror;
  List packages;
  std::optional<List> modules;
};

RpmMetadata read_metadata(const RpmSource& source, Workspace& workspace);

}  // namespace cudaimg
