#include "archive/gunzip.h"

#include <isa-l/igzip_lib.h>

#include <array>
#include <memory>
#include <optional>
#include <utility>

namespace cudaimg {
namespace {

constexpr Bytes kMagic = "\x1f\x8b";

class Gunzip {
 public:
  explicit Gunzip(Pieces input) : input_(std::move(input)) {
    isal_inflate_init(&state_);
    start_member();
  }

  Bytes next() {
    if (kind_ == Kind::unknown) kind_ = member_follows() ? Kind::gzip : Kind::other;
    if (kind_ == Kind::other) return unread_.empty() ? input_() : std::exchange(unread_, {});
    state_.next_out = output_.data();
    state_.avail_out = static_cast<uint32_t>(output_.size());
    while (kind_ == Kind::gzip && state_.avail_out > 0) step();
    return {reinterpret_cast<const char*>(output_.data()), output_.size() - state_.avail_out};
  }

 private:
  enum class Kind { unknown, gzip, other, ended };

  bool member_follows() {
    if (unread_.empty()) unread_ = input_();
    if (unread_.size() == 1) {
      joined_ = std::string(unread_);
      unread_ = joined_.append(input_());
    }
    return unread_.starts_with(kMagic);
  }

  void start_member() {
    isal_inflate_reset(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    header_ = isal_gzip_header{};
  }

  /// isal_inflate can read the header too, but forgets its flags if it comes in several pieces.
  int advance() {
    if (!header_) return isal_inflate(&state_);
    const int status = isal_read_gzip_header(&state_, &*header_);
    if (status == ISAL_DECOMP_OK) header_.reset();
    return status;
  }

  void step() {
    constexpr size_t kLongestStep = 1 << 30;
    const Bytes part = unread_.substr(0, kLongestStep);
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(part.data()));
    state_.avail_in = static_cast<uint32_t>(part.size());
    if (advance() < 0) throw Error("the archive is damaged: it is not valid gzip");
    unread_.remove_prefix(part.size() - state_.avail_in);
    if (state_.block_state == ISAL_BLOCK_FINISH) {
      // As gzip does, ignore padding after the last member.
      if (!member_follows()) kind_ = Kind::ended;
      start_member();
    } else if (unread_.empty() && state_.avail_out > 0) {
      unread_ = input_();
      if (unread_.empty()) throw Error("the archive is damaged: it is truncated");
    }
  }

  Pieces input_;
  Kind kind_ = Kind::unknown;
  Bytes unread_;
  std::string joined_;
  std::optional<isal_gzip_header> header_;  ///< Until it has been read.
  inflate_state state_;
  std::array<uint8_t, 128 << 10> output_;
};

}  // namespace

Pieces gunzipped(Pieces input) {
  return [gunzip = std::make_shared<Gunzip>(std::move(input))] { return gunzip->next(); };
}

}  // namespace cudaimg
