#pragma once

#include "python/pylock.h"
#include "python/uv.h"

namespace cudaimg {

/// The indexes and directories that a spec's packages come from. uv does all the resolving.
class WheelSource {
 public:
  /// `directory` is the spec's.
  WheelSource(const PipRequest& request, const fs::path& directory, const WheelTarget& target,
              Workspace& workspace);

  using Query = PackageQuery;
  struct Resolution {
    Query query;
    WheelVersions versions;
    Strings missing_extras;  ///< "name[extra]" where the chosen version has no such extra.
    std::optional<std::vector<OfferedWheel>> files = {};
  };
  struct Pins {
    WheelPins wheels;
    FilePins sdists;
    /// The directory of each package that was asked for as one.
    std::map<std::string, std::string> direct;
  };

  Uv& uv() { return uv_; }
  const Requirements& requirements() const { return uv_.requirements(); }

  /// Throws InvalidInput, with uv's explanation, if no set of packages satisfies the query.
  Resolution resolve(const Query& query) const;
  /// The same, and spares `pin` a run of uv. Where the index gives no hash, uv then downloads each
  /// file that it tries, so this is for a query whose `keep` has the answer.
  Resolution resolve_with_files(const Query& query) const;
  /// Chooses each package's file. Where the index gives no hash, this downloads the file, which
  /// `resolve` never does.
  Pins pin(const Resolution& resolution, const WheelPins& known) const;
  /// Throws InvalidInput if a pin is not among the hashes that its requirement lists. Under
  /// `--require-hashes` each needs one, but for those in `added` that no line names.
  void check_hashes(const WheelPins& pins, const Strings& added) const;

  /// A local file that holds a wheel or sdist. If its locked source fails, the indexes are asked
  /// for it.
  fs::path fetch(const std::string& name, const WheelPin& pin) const;

 private:
  WheelPin pin_file(const std::string& version, const std::string& url,
                    const std::optional<Digest>& digest, std::optional<uint64_t> size) const;
  bool moves_with_spec(const fs::path& wheel) const;
  std::string address_of(const WheelPin& pin) const;

  fs::path directory_;
  WheelTarget target_;
  Workspace& workspace_;
  Uv uv_;
};

}  // namespace cudaimg
