#pragma once

#include <nlohmann/json.hpp>

#include "store/blobs.h"

namespace cudaimg {

using Json = nlohmann::json;

inline Json to_descriptor(std::string_view media_type, const Blob& blob) {
  return {{"mediaType", media_type}, {"digest", blob.digest.str()}, {"size", blob.size}};
}

inline Blob blob_of(const Json& descriptor) {
  return {Digest::parse(descriptor.at("digest").get<std::string>()),
          descriptor.at("size").get<uint64_t>()};
}

/// `object[key]`, or an empty T where it is missing or null, as Go's encoder leaves it.
template <typename T>
T optional_field(const Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null() ? object.at(key).get<T>() : T{};
}

inline std::string annotation(const Json& descriptor, const char* key) {
  return optional_field<std::string>(optional_field<Json>(descriptor, "annotations"), key);
}

inline Json::array_t manifests_of(const Json& index) {
  return optional_field<Json::array_t>(index, "manifests");
}

}  // namespace cudaimg
