#include "contents/contents.h"

#include <fmt/core.h>

#include "archive/compressor.h"
#include "archive/reader.h"

namespace cudaimg {
namespace {

/// Passes the stored fields of `value`, in order, to an Encoder or a Decoder.
template <typename Coder, typename Value>
void each_field(Coder& code, Value& value) {
  using Type = std::remove_const_t<Value>;
  const auto all = [&](auto&... fields) { (code(fields), ...); };
  if constexpr (std::is_same_v<Type, LayerContents>) {
    all(value.entries, value.binaries, value.files);
  } else if constexpr (std::is_same_v<Type, Entry>) {
    all(value.path, value.type, value.mode, value.owner.uid, value.owner.gid, value.target,
        value.size);
  } else if constexpr (std::is_same_v<Type, ElfFacts>) {
    all(value.is_program, value.soname, value.needed, value.rpath, value.runpath,
        value.needed_versions, value.defined_versions, value.gpu_code, value.platform);
  } else if constexpr (std::is_same_v<Type, GpuCode>) {
    all(value.architecture, value.suffix, value.ptx_version, value.size);
  } else {
    all(value.first, value.second);
  }
}

/// A number takes seven bits to the byte. A string or a collection starts with its length.
struct Encoder {
  std::string bytes;

  template <typename Value>
  void operator()(const Value& value) {
    if constexpr (std::is_scalar_v<Value>) {
      auto number = static_cast<uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
      for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
      bytes += static_cast<char>(number);
    } else if constexpr (std::is_same_v<Value, Platform>) {
      (*this)(value.str());
    } else if constexpr (std::is_same_v<Value, std::string>) {
      (*this)(value.size());
      bytes += value;
    } else if constexpr (requires { value.begin(); }) {
      (*this)(value.size());
      for (const auto& item : value) (*this)(item);
    } else {
      each_field(*this, value);
    }
  }
};

struct Decoder {
  Bytes bytes;

  Bytes take(uint64_t count) {
    if (count > bytes.size()) throw Error("the list of a layer's contents ends too early");
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  }

  uint64_t number() {
    uint64_t result = 0;
    for (unsigned shift = 0;; shift = (shift + 7) % 64) {
      const uint64_t byte = static_cast<uint8_t>(take(1)[0]);
      result |= (byte & 0x7f) << shift;
      if (byte < 0x80) return result;
    }
  }

  void operator()(std::string& text) { text = take(number()); }
  void operator()(Platform& platform) { platform = Platform::parse(take(number())); }

  template <typename Item>
  void operator()(std::vector<Item>& items) {
    for (uint64_t left = number(); left > 0; --left) (*this)(items.emplace_back());
  }

  template <typename Item>
  void operator()(std::map<std::string, Item>& items) {
    for (uint64_t left = number(); left > 0; --left) (*this)(items[std::string(take(number()))]);
  }

  template <typename Value>
  void operator()(Value& value) {
    if constexpr (std::is_scalar_v<Value>) {
      value = static_cast<Value>(number());
    } else {
      each_field(*this, value);
    }
  }
};

}  // namespace

std::string GpuCode::str() const {
  return fmt::format("{}_{}{}", ptx_version == 0 ? "sm" : "compute", architecture,
                     std::string(suffix == 0 ? 0 : 1, suffix));
}

std::string LayerContents::serialize() const {
  Encoder encode;
  encode(kRevision);
  encode(*this);
  std::string packed;
  const auto zstd = Compressor::create(
      Compression::zstd, [&](Bytes bytes) { packed += bytes; }, [](Bytes) {}, 1);
  zstd->write(encode.bytes);
  zstd->finish();
  return packed;
}

LayerContents LayerContents::parse(Bytes bytes) {
  const std::string plain = decompress(memory_source(bytes));
  Decoder decode{plain};
  if (decode.number() != kRevision) {
    throw Error("the list of a layer's contents is from another version of cudaimg");
  }
  LayerContents contents;
  decode(contents);
  return contents;
}

}  // namespace cudaimg
