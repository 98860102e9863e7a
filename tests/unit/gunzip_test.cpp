#include "archive/gunzip.h"

#include "archive/gzip_writer.h"
#include "base/relay.h"
#include "support.h"

namespace cudaimg {
namespace {

using namespace std::literals;

std::string gzip(Bytes plain) {
  std::string member;
  GzipWriter writer([&](Bytes bytes) { member += bytes; }, [](Bytes) {}, 1);
  writer.write(plain);
  writer.finish();
  return member;
}

std::string read_in_steps(Bytes input, size_t step) {
  const Pieces pieces = gunzipped([&] {
    const Bytes piece = input.substr(0, step);
    input.remove_prefix(piece.size());
    return piece;
  });
  std::string all;
  for (Bytes piece = pieces(); !piece.empty(); piece = pieces()) all += piece;
  return all;
}

std::string numbers(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += std::to_string(i * 31);
  return text;
}

}  // namespace

TEST_CASE("gzip is read whatever its members and the pieces that it comes in") {
  const std::string text = numbers(60'000);
  // A header with an extra field, a name and a comment.
  const std::string named =
      "\x1f\x8b\x08\x1c\0\0\0\0\0\3\3\0abcname.tar\0remark\0"s + gzip("named").substr(10);
  const std::string members = gzip(text) + gzip("") + named + gzip(text) + "\0\0\0"s;
  const std::string expected = text + "named" + text;
  for (const size_t step : {1, 2, 3, 7, 11, 4096, 1 << 20}) {
    CAPTURE(step);
    CHECK((read_in_steps(members, step) == expected));
    CHECK((read_in_steps(text, step) == text));
    CHECK(read_in_steps("", step).empty());
    CHECK(read_in_steps("\x1f", step) == "\x1f");
  }
}

TEST_CASE("damaged gzip is refused") {
  std::string member = gzip(numbers(1000));
  for (const size_t lost : {1, 8, 100}) {
    check_contains(failure_of([&] { read_in_steps(member.substr(0, member.size() - lost), 64); }),
                   "truncated");
  }
  member[member.size() - 6] ^= 1;
  check_contains(failure_of([&] { read_in_steps(member, 64); }), "not valid gzip");
}

TEST_CASE("a relay passes everything on in order, and reports its sink's failure") {
  const std::string text = numbers(900'000);
  const auto send = [&](Sink sink) {
    Relay relay(std::move(sink), true);
    for (size_t at = 0; at < text.size(); at += 70'001) relay.write(Bytes(text).substr(at, 70'001));
    relay.finish();
  };
  std::string seen;
  send([&](Bytes bytes) { seen += bytes; });
  CHECK((seen == text));
  check_contains(failure_of([&] { send([](Bytes) { throw Error("the disk is full"); }); }), "full");
}

}  // namespace cudaimg
