#include <zlib.h>

#include <random>

#include "archive/gzip_writer.h"
#include "support.h"

namespace cudaimg {
namespace {

Bytef* raw(std::string& bytes) {
  return reinterpret_cast<Bytef*>(bytes.data());
}

std::string zlib_deflate(std::string plain, int level, int strategy, int memory) {
  z_stream stream{};
  REQUIRE(deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, memory, strategy) == Z_OK);
  std::string out(plain.size() * 2 + 64, '\0');
  stream.next_in = raw(plain);
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = raw(out);
  stream.avail_out = static_cast<uInt>(out.size());
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

/// Requires exactly one gzip member, with a right checksum.
std::string gunzip_one_member(std::string gzip, size_t size) {
  z_stream stream{};
  REQUIRE(inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK);
  std::string plain(size + 1, '\0');
  stream.next_in = raw(gzip);
  stream.avail_in = static_cast<uInt>(gzip.size());
  stream.next_out = raw(plain);
  stream.avail_out = static_cast<uInt>(plain.size());
  CHECK(inflate(&stream, Z_FINISH) == Z_STREAM_END);
  CHECK(stream.avail_in == 0);
  plain.resize(stream.total_out);
  inflateEnd(&stream);
  return plain;
}

/// From incompressible to all zeros, and from empty to many buffers long.
std::string random_content(std::mt19937& random) {
  std::string content(random() % (2U << (random() % 20)), '\0');
  const unsigned alphabet = 1U << (random() % 9);
  for (char& c : content) c = static_cast<char>(random() % alphabet);
  return content;
}

std::string splice_failure(const std::string& deflated, uint64_t limit) {
  GzipWriter writer([](Bytes) {}, [](Bytes) {}, 1);
  return failure_of([&] { writer.splice(ByteSource::in_memory(deflated), limit, {}); });
}

}  // namespace

TEST_CASE("any mix of spliced and plain data is one gzip member of the same bytes") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::string expected;
    std::string gzip;
    std::string seen;
    GzipWriter writer([&](Bytes bytes) { gzip += bytes; }, [&](Bytes bytes) { seen += bytes; }, 1);
    for (int part = 0; part < 12; ++part) {
      const std::string content = random_content(random);
      expected += content;
      if (random() % 4 == 0) {
        writer.write(content);
        continue;
      }
      const auto level = static_cast<int>(random() % 10);
      const auto strategy = static_cast<int>(random() % 5);
      const std::string deflated = zlib_deflate(content, level, strategy, 1 + int(random() % 9));
      Checksum checksum;
      checksum.update(content);
      CHECK(writer.splice(ByteSource::in_memory(deflated), content.size(), {}) == checksum);
    }
    writer.finish();
    CHECK((seen == expected));
    CHECK((gunzip_one_member(gzip, expected.size()) == expected));
  }
}

TEST_CASE("a long stream is spliced whatever its blocks are like") {
  std::mt19937 random(1);
  std::string content(900'000, '\0');
  for (const unsigned alphabet : {16U, 256U}) {
    for (char& c : content) c = static_cast<char>(random() % alphabet);
    // Stored, fixed and dynamic blocks, from a few hundred bytes long to many thousands.
    for (const int strategy : {Z_DEFAULT_STRATEGY, Z_FIXED, Z_HUFFMAN_ONLY}) {
      for (int memory = 1; memory <= 9; ++memory) {
        const std::string deflated = zlib_deflate(content, 1, strategy, memory);
        std::string gzip;
        GzipWriter writer([&](Bytes bytes) { gzip += bytes; }, [](Bytes) {}, 1);
        writer.splice(ByteSource::in_memory(deflated), content.size(), {});
        writer.write("end");
        writer.finish();
        CHECK((gunzip_one_member(gzip, content.size() + 3) == content + "end"));
        check_contains(splice_failure(deflated + "x", content.size()), "bytes follow the end");
        check_contains(splice_failure(deflated.substr(0, deflated.size() - 9), content.size()),
                       "ends too early");
      }
    }
  }
}

TEST_CASE("a spliced stream is copied, not recompressed") {
  const std::string stored = zlib_deflate(std::string(1 << 20, 'a'), 0, Z_DEFAULT_STRATEGY, 8);
  std::string gzip;
  GzipWriter writer([&](Bytes bytes) { gzip += bytes; }, [](Bytes) {}, 1);
  writer.splice(ByteSource::in_memory(stored), 1 << 20, {});
  CHECK(gzip.size() == 10 + stored.size());
}

TEST_CASE("the number of threads does not change the output") {
  std::string content;
  for (int i = 0; i < 600'000; ++i) content += std::to_string(i * 31);
  const auto compress = [&](size_t threads) {
    std::string gzip;
    GzipWriter writer([&](Bytes bytes) { gzip += bytes; }, [](Bytes) {}, threads);
    writer.write(content);
    writer.finish();
    return gzip;
  };
  CHECK((compress(1) == compress(4)));
}

TEST_CASE("a bad deflate stream is refused with the reason") {
  const std::string good = zlib_deflate(std::string(5000, 'a') + "end", 6, Z_DEFAULT_STRATEGY, 8);
  CHECK(splice_failure(good, 5003).empty());
  check_contains(splice_failure(good, 5002), "longer than its header says");
  check_contains(splice_failure(good.substr(0, good.size() - 2), 5003), "ends too early");
  check_contains(splice_failure(good + "x", 5003), "bytes follow the end");
  check_contains(splice_failure("\x07", 5003), "damaged");
  check_contains(splice_failure("", 5003), "ends too early");
}

}  // namespace cudaimg
