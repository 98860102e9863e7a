#pragma once

namespace cudaimg {

// What a spec's values must match, and so what `init` may write.

inline constexpr const char* kNamePattern = R"([^/:.\s][^/:\n]*)";
inline constexpr const char* kPackagePattern = R"([\w+.-]+(=[\w+.:~-]+)?)";
inline constexpr const char* kUserPattern = R"([\w.$-]+(:[\w.$-]+)?)";
inline constexpr const char* kSecretPattern = R"([A-Za-z_]\w*)";
inline constexpr const char* kIndexPattern = R"((https?|file)://\S+)";

}  // namespace cudaimg
