#include "base/activity_line.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/console.h"

namespace cudaimg {
namespace {

constexpr size_t kVerbWidth = 11;
constexpr size_t kShortestName = 14;
constexpr size_t kLongestName = 36;

std::string shortened(const std::string& text, size_t width) {
  if (text.size() <= width) return text;
  return width < 4 ? text.substr(0, width) : text.substr(0, width - 2) + "..";
}

/// Names often differ only at their ends.
std::string without_middle(const std::string& name, size_t width) {
  if (name.size() <= width) return name;
  const size_t end = width * 2 / 5;
  return shortened(name, width - end) + name.substr(name.size() - end);
}

std::string duration(double seconds) {
  const auto whole = static_cast<long>(std::min(seconds, 1e6));
  if (whole < 100) return fmt::format("{} s", whole);
  return whole < 6000 ? fmt::format("{} min", (whole + 30) / 60)
                      : fmt::format("{} h", whole / 3600);
}

std::string bar(uint64_t done, uint64_t total) {
  constexpr size_t kCells = 8;
  const size_t filled = std::min(done, total) * kCells / total;
  return fmt::format("[{:<{}}]", std::string(filled, '='), kCells);
}

/// "12.0/498.4 MB"
std::string amount(const ActivityLine& line) {
  if (line.unit == Activity::Unit::layers) return fmt::format("{}/{}", line.done, line.total);
  if (line.total <= line.done) return line.done == 0 ? "" : human_size(line.done);
  const std::string total = human_size(line.total);
  const auto done = static_cast<double>(line.done);
  if (total.ends_with("GB")) return fmt::format("{:.2f}/{}", done / 1e9, total);
  return fmt::format("{:.1f}/{}", done / (total.ends_with("MB") ? 1e6 : 1e3), total);
}

}  // namespace

std::string ActivityLine::format(size_t width) const {
  if (width <= kVerbWidth + 1) return shortened(name, width);
  const double rate =
      unit == Activity::Unit::bytes && seconds > 0.2 ? static_cast<double>(done) / seconds : 0;
  const std::string time = rate > 0 && total > done
                               ? duration(static_cast<double>(total - done) / rate + 1) + " left"
                               : duration(seconds);

  // Each column has one width in every row, so that they line up.
  size_t room = width - kVerbWidth - 1;
  const auto column = [&](const std::string& text, size_t size) {
    if (room < kShortestName + size + 1) return std::string();
    room -= size + 1;
    return fmt::format(" {:>{}}", shortened(text, size), size);
  };
  const std::string amounts = column(amount(*this), 14);
  const std::string times = column(time, 11);
  const std::string rates =
      column(rate > 0 ? human_size(static_cast<uint64_t>(rate)) + "/s" : "", 10);
  const std::string bars = column(total > 0 ? bar(done, total) : "", 10);
  const size_t name_width = std::min(room, kLongestName);
  std::string middle = bars + amounts + rates;
  if (!quoted.empty() && !middle.empty()) {
    const size_t size = middle.size() - 1 + room - name_width;
    middle = " " + coloured(Colour::dim, fmt::format("{:<{}}", shortened(quoted, size), size));
  }
  // Without figures, the name can have their room.
  if (trim(middle).empty()) {
    middle = fmt::format("{:<{}}", shortened(name, name_width + middle.size()),
                         name_width + middle.size());
  } else {
    middle = fmt::format("{:<{}}{}", without_middle(name, name_width), name_width, middle);
  }
  return fmt::format("{} {}{}", coloured(Colour::cyan, fmt::format("{:>{}}", verb, kVerbWidth)),
                     middle, times);
}

}  // namespace cudaimg
