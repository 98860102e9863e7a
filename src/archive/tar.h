#pragma once

#include "archive/entry.h"
#include "base/bytes.h"

namespace cudaimg {

/// The header blocks of `entry`, in POSIX pax format. These bytes are part of every diff ID, so
/// they are made here, where no library's version can change them.
std::string tar_header(const Entry& entry);

/// The zeros that follow `size` bytes of content.
Bytes tar_padding(uint64_t size);

/// A whole member: header, content and padding.
std::string tar_file(const std::string& path, Bytes content, uint32_t mode = 0644);

/// The zeros that end an archive.
Bytes tar_end();

}  // namespace cudaimg
