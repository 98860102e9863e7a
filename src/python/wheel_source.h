#pragma once

#include "base/process.h"
#include "python/pin.h"
#include "python/pip_settings.h"
#include "python/request.h"
#include "store/workspace.h"

namespace cudaimg {

/// The indexes and directories that a spec's wheels come from. uv does all the resolving.
class WheelSource {
 public:
  /// `directory` is the spec's.
  WheelSource(const PipRequest& request, fs::path directory, WheelTarget target,
              Workspace& workspace);

  struct Query {
    Strings requirements;  ///< Lines as in requirements.txt.
    Strings constraints = {};
    WheelPins keep = {};  ///< Versions to stay with where they still fit.
    bool dependencies = true;
  };

  /// Throws InvalidInput, with uv's explanation, if no set of wheels satisfies the query.
  WheelPins resolve(const Query& query) const;

  /// A local file that holds the wheel. If its locked source fails, the indexes are asked for it.
  fs::path fetch(const std::string& name, const WheelPin& pin) const;

 private:
  Strings uv_arguments(const Query& query, const fs::path& scratch) const;
  Environment uv_environment() const;
  WheelPin pin_file(const std::string& version, const std::string& url,
                    const std::optional<Digest>& digest, std::optional<uint64_t> size) const;
  std::string address_of(const WheelPin& pin) const;

  const PipRequest& request_;
  fs::path directory_;
  WheelTarget target_;
  Workspace& workspace_;
  PipSettings pip_ = PipSettings::of_host();
  /// The request's lines that say where to look, such as `--extra-index-url`.
  Strings option_lines_;
};

}  // namespace cudaimg
