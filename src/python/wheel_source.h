#pragma once

#include "base/process.h"
#include "python/pin.h"
#include "python/pip_settings.h"
#include "python/pylock.h"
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
    WheelVersions keep = {};  ///< Versions to stay with where they still fit.
    bool dependencies = true;
  };

  struct Resolution {
    Query query;
    WheelVersions versions;
    Strings missing_extras;  ///< "name[extra]" where the chosen version has no such extra.
  };

  /// Makes uv check its cached answers against the indexes.
  void refresh() { refresh_ = true; }

  /// Throws InvalidInput, with uv's explanation, if no set of wheels satisfies the query.
  Resolution resolve(const Query& query) const;

  /// Chooses each package's file. Where the index gives no hash, this downloads the wheel, which
  /// `resolve` never does.
  WheelPins pin(const Resolution& resolution, const WheelPins& known) const;

  /// Throws InvalidInput if a pin is not among the hashes that its requirement lists.
  void check_hashes(const WheelPins& pins) const;

  /// A local file that holds the wheel. If its locked source fails, the indexes are asked for it.
  fs::path fetch(const std::string& name, const WheelPin& pin) const;

 private:
  /// Runs uv, which prefers the versions in `output` and then overwrites it. Returns its messages.
  std::string compile(const Query& query, const fs::path& output) const;
  std::vector<OfferedWheel> find_wheels(const Query& query) const;
  Strings uv_arguments(const Query& query, const fs::path& output) const;
  Environment uv_environment() const;
  WheelPin pin_file(const std::string& version, const std::string& url,
                    const std::optional<Digest>& digest, std::optional<uint64_t> size) const;
  [[noreturn]] void throw_failure(const CommandResult& result) const;
  bool moves_with_spec(const fs::path& wheel) const;
  std::string address_of(const WheelPin& pin) const;

  const PipRequest& request_;
  fs::path directory_;
  WheelTarget target_;
  Workspace& workspace_;
  PipSettings pip_ = PipSettings::of_host();
  bool refresh_ = false;
  Strings lines_;  ///< The request's, flattened.
  /// Those that say where to look, such as `--extra-index-url`.
  Strings option_lines_;
};

}  // namespace cudaimg
