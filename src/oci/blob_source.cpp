#include "oci/image.h"
#include "store/pieced_blob.h"

namespace cudaimg {

BlobSource BlobSource::in(const Cache& cache) {
  const auto pieces_of = [&cache](const Blob& blob) {
    return cache.blobs().has(blob) ? std::nullopt : PiecedBlob::find(cache, blob);
  };
  return {
      .file =
          [=, &cache](const Blob& blob) {
            const auto pieced = pieces_of(blob);
            return pieced ? pieced->make_whole(cache.blobs()) : cache.blobs().checked_path(blob);
          },
      .bytes =
          [=, &cache](const Blob& blob) {
            const auto pieced = pieces_of(blob);
            return pieced ? pieced->open() : ByteSource::of_file(cache.blobs().checked_path(blob));
          }};
}

}  // namespace cudaimg
