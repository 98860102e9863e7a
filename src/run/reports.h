#pragma once

#include "oci/image.h"
#include "run/verification.h"

namespace cudaimg {

/// A row for each probe, with what the failed ones printed.
std::string format_table(const Verification& verification);

/// A JUnit report. A fault of the image is a failure, and any other lack of a pass is an error.
std::string format_junit(const Verification& verification, const Digest& image);

/// An item of `platforms` in the output of --json.
nlohmann::json platform_report(const StoredImage& stored, const Verification& verification);

inline const std::string kInTotoType = "application/vnd.in-toto+json";

/// An unsigned in-toto statement of a test result, for the image `name`@`image`.
std::string format_attestation(const Verification& verification, const std::string& name,
                               const Digest& image);

}  // namespace cudaimg
