#pragma once

#include <memory>

namespace cudaimg {

template <auto Release>
struct Releaser {
  template <typename T>
  void operator()(T* handle) const {
    Release(handle);
  }
};

/// Owns a C library's `T*`, which `Release` frees.
template <typename T, auto Release>
using Handle = std::unique_ptr<T, Releaser<Release>>;

}  // namespace cudaimg
