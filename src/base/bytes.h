#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cudaimg {

using Bytes = std::string_view;

/// Receives a stream piece by piece. A piece is valid only during the call.
using Sink = std::function<void(Bytes)>;

static_assert(std::endian::native == std::endian::little);

/// The little-endian number at `offset`. Throws if `bytes` is too short to hold it.
template <typename Number>
Number load(Bytes bytes, size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Number)) {
    throw Error("the data ends in the middle of a record");
  }
  Number number{};
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

/// Appends `number` in little-endian order.
template <typename Number>
void append(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace cudaimg
