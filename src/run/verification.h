#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/digest.h"
#include "base/text.h"

namespace cudaimg {

/// The result of one probe: a row of the table.
struct Probe {
  enum class Status { passed, failed, skipped, not_run };

  std::string name;
  Status status = Status::not_run;
  std::string detail = {};
  std::string output = {};  ///< The end of what it printed, unless it passed.
  std::string version = {};
  std::string path = {};
  std::optional<int> gpu = {};
  double seconds = 0;
  std::string job = {};  ///< Its platform and its cluster's job, where there are such.

  std::string_view status_word() const;
  /// Tells it from the other probes of a verification: "a100: GPU 0: cuDNN".
  std::string full_name() const;
};

struct Verification {
  /// Exit::done for a pass, and Exit::failed if a job or a launcher gave no result.
  Exit outcome = Exit::done;
  std::vector<Probe> probes = {};

  /// "passed", "failed" or "not-run".
  std::string_view status() const;
  /// The outcome as a phrase: "the image is faulty".
  std::string_view meaning() const;
  /// Whether the outcome says something of the image, and not only of where it ran.
  bool is_conclusive() const { return outcome == Exit::done || outcome == Exit::faulty_image; }

  /// The worse outcome stays.
  void add(const Verification& other);
  /// Starts each probe's `job` with `heading`, to tell it from those of another job or platform.
  void put_under(const std::string& heading);
};

void to_json(nlohmann::json& object, const Probe& probe);

/// As the image's runner prints it with --json: a line for each probe, and one for the outcome.
std::string to_lines(const Verification& verification, const Digest& image);

/// Reads such lines from a program that tested `image` and exited with `status`. Launchers label
/// lines and add their own, so anything else is passed over. If the program did not finish, that
/// is a probe named `program`, and the outcome is `otherwise` or worse.
Verification from_lines(std::string_view text, int status, const std::optional<Digest>& image,
                        const std::string& program, Exit otherwise);

}  // namespace cudaimg
