#pragma once

#include "base/process.h"

namespace cudaimg {

/// A cluster's command-line program.
class Client {
 public:
  /// `options` lead the arguments of every call. Throws InvalidInput if there is no such program.
  explicit Client(const std::string& name, Strings options = {});

  /// What it prints. Throws, with its own message, if it fails.
  std::string operator()(const Strings& arguments, const std::string& input = {}) const;

 private:
  std::string name_;
  Strings command_;
};

}  // namespace cudaimg
