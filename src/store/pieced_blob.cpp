#include "store/pieced_blob.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace cudaimg {
namespace {

Digest record_key(const Blob& blob) {
  return Digest::of_list({"pieces", blob.digest.str()});
}

Blob read_blob(std::istream& record) {
  std::string hex;
  uint64_t size = 0;
  record >> hex >> size;
  return {Digest::from_hex(hex), size};
}

}  // namespace

// The record has the origin's hash, size and path; the hash and size of the blob that holds the
// other bytes; and a line for each piece.
std::optional<PiecedBlob> PiecedBlob::find(const Cache& cache, const Blob& blob) {
  const auto text = cache.record(record_key(blob));
  if (!text) return std::nullopt;
  std::istringstream record(*text);
  PiecedBlob found(blob);
  const Blob origin = read_blob(record);
  record >> found.origin_;
  const Blob own_bytes = read_blob(record);
  for (Piece piece{}; record >> piece.end >> piece.offset >> piece.copied;)
    found.pieces_.push_back(piece);

  const BlobDirectory& blobs = cache.blobs();
  if (blobs.has(origin)) {
    found.origin_ = blobs.path(origin.digest);
  } else if (!fs::is_regular_file(found.origin_) || cache.identify(found.origin_) != origin) {
    return std::nullopt;
  }
  if (!blobs.has(own_bytes) || found.pieces_.empty() || found.pieces_.back().end != blob.size)
    return std::nullopt;
  found.own_bytes_ = blobs.path(own_bytes.digest);
  return found;
}

ByteSource PiecedBlob::open() const {
  return {blob_.size,
          [pieces = pieces_, origin = ByteSource::of_file(origin_),
           own = ByteSource::of_file(own_bytes_)](uint64_t offset, char* buffer, size_t size) {
            const uint64_t end = offset + size;
            for (auto piece = std::ranges::upper_bound(pieces, offset, {}, &Piece::end);
                 offset < end && piece != pieces.end(); ++piece) {
              const uint64_t start = piece == pieces.begin() ? 0 : std::prev(piece)->end;
              const size_t count = std::min(piece->end, end) - offset;
              (piece->copied ? origin : own).read(piece->offset + offset - start, buffer, count);
              buffer += count;
              offset += count;
            }
          }};
}

fs::path PiecedBlob::make_whole(const BlobDirectory& blobs) const {
  BlobWriter writer(blobs);
  const auto next = open().pieces();
  for (Bytes bytes = next(); !bytes.empty(); bytes = next()) writer.write(bytes);
  with_context(fmt::format("`{}` has changed", origin_.string()),
               [&] { writer.commit(blob_.digest); });
  return blobs.path(blob_.digest);
}

PiecedBlobWriter::PiecedBlobWriter(const BlobDirectory& blobs, std::optional<BlobOrigin> origin,
                                   bool threaded)
    : origin_(std::move(origin)),
      own_bytes_(blobs),
      relay_([this](Bytes bytes) { origin_ ? hash_.update(bytes) : own_bytes_.write(bytes); },
             threaded) {}

void PiecedBlobWriter::write(Bytes bytes) {
  if (origin_) own_bytes_.write(bytes);
  add_piece(bytes, own_size_, false);
  own_size_ += bytes.size();
}

void PiecedBlobWriter::copy(Bytes bytes, uint64_t offset) {
  add_piece(bytes, offset, true);
}

void PiecedBlobWriter::add_piece(Bytes bytes, uint64_t offset, bool copied) {
  relay_.write(bytes);
  if (!origin_ || bytes.empty()) return;
  if (pieces_.empty() || pieces_.back().copied != copied || offset != next_offset_)
    pieces_.push_back({0, offset, copied});
  pieces_.back().end = size_ += bytes.size();
  next_offset_ = offset + bytes.size();
}

Blob PiecedBlobWriter::commit() {
  relay_.finish();
  Blob own = own_bytes_.commit();
  if (!origin_) return own;
  Blob whole{hash_.finish(), size_};
  std::ostringstream record;
  record << origin_->blob.digest.hex() << ' ' << origin_->blob.size << ' '
         << fs::absolute(origin_->path) << '\n'
         << own.digest.hex() << ' ' << own.size << '\n';
  for (const auto& piece : pieces_)
    record << piece.end << ' ' << piece.offset << ' ' << piece.copied << '\n';
  origin_->cache->add_record(record_key(whole), record.str());
  return whole;
}

}  // namespace cudaimg
