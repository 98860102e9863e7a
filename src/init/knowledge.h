#pragma once

#include <map>

#include "base/text.h"
#include "base/version.h"

namespace cudaimg {

/// Regular expressions, of which one must match a whole line of the text.
struct Patterns {
  Strings alternatives;

  bool operator()(std::string_view text) const;
};

/// layers/init.yaml, which explains the fields.
struct InitKnowledge {
  std::string default_base;
  Version default_cuda;
  std::map<std::string, int> oldest_gcc;
  Strings runtime_libraries;
  Patterns conda_images;
  std::map<Version, Version> torch;
  std::map<std::string, std::vector<int>> architectures;
  std::map<std::string, std::string> pip_names;
  struct {
    Patterns cuda, libraries, nvcc, need_cuda, use_cudnn, torch, needless, implied;
  } conda_packages;
  struct {
    Patterns need_cuda, need_cudnn, need_nvcc, bring_torch;
  } python_packages;
  struct {
    Patterns python, cuda, nvcc, compilers;
  } os_packages;
  struct {
    Patterns needless, gpus, indexes, for_builds;
  } variables;
  struct {
    Patterns needless, install_conda, set_up_conda, network, compile, add_repository;
  } commands;
};

const InitKnowledge& known();

}  // namespace cudaimg
