#pragma once

#include "lock/lock.h"
#include "python/source_location.h"
#include "python/wheel_source.h"

namespace cudaimg {

/// A directory's `blob`, or a local archive's. Nothing if it is gone.
std::optional<Blob> local_identity(const SourceLocation& location, const fs::path& project,
                                   const Cache& cache);

/// Keeps track of the source packages in a resolution, whose dependencies only their own code can
/// tell.
///
/// Each starts out as if it had none. That gives the wheels beside which it can be inspected, and
/// then a better resolution.
class SourceChooser {
 public:
  /// `project` is the spec's directory. A source in `previous` starts from what is known of it.
  SourceChooser(const SourcePins& previous, fs::path project, WheelSource& wheels,
                Workspace& workspace);

  /// Tells uv what is known, and returns `lines` with each source as a name that uv takes on trust.
  Strings prepare(const std::vector<Located<std::string>>& lines);

  /// Whether a source among those lines is yet to be inspected. Another line may be about the
  /// package in it.
  bool has_strangers() const;
  /// Whether such a source is among `pins`.
  bool would_learn(const WheelSource::Pins& pins) const;

  /// Fills in a pin's metadata and build requirements, and returns false if they were up to date.
  using Inspect = std::function<bool(SourcePin&)>;
  /// Inspects the new sources among `pins`. Returns them all, or nothing if the resolution must be
  /// repeated.
  std::optional<SourcePins> settle(const WheelSource::Pins& pins, const Inspect& inspect);

 private:
  void allow(const std::string& line);
  void tell(const std::string& source, PackageMetadata metadata);
  std::string rewrite(const std::string& line);
  SourcePin pin_of(const SourceLocation& location) const;

  fs::path project_;
  WheelSource& wheels_;
  Workspace& workspace_;
  TempPath placeholders_;

  Strings overrides_;
  std::map<std::string, SourcePin> known_;  ///< By source.
  /// Those that uv is told of, by source.
  std::set<std::string> told_;
  std::set<std::string> found_by_uv_;
  /// What the spec and its own directories name. No other path of the host reaches a stage.
  std::set<std::string> allowed_;
  std::map<std::string, SourceLocation> by_placeholder_;
};

}  // namespace cudaimg
