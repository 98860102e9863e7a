#include <fmt/core.h>

#include <algorithm>

#include "base/markup.h"
#include "explain/forecast_formats.h"

namespace cudaimg {
namespace {

using State = ForecastLayer::State;

// In pixels. The font is monospaced, so that a text's width is known.
constexpr int kCharacter = 8;
constexpr int kRow = 24;
constexpr int kMargin = 20;
constexpr int kArcs = 90;
constexpr int kLongestBar = 220;
constexpr int kDot = 22;
constexpr const char* kInk = "#1f2328";
constexpr const char* kFaint = "#c4cad1";

int width_of(const std::string& text) {
  return static_cast<int>(text.size()) * kCharacter;
}

std::string label(int x, int y, const std::string& text, const char* colour = kInk,
                  std::string_view more = {}) {
  return fmt::format("<text x=\"{}\" y=\"{}\" fill=\"{}\"{}>{}</text>\n", x, y + 4, colour, more,
                     xml_text(text));
}

std::string dot(int x, int y, int radius, const char* colour) {
  return fmt::format("<circle cx=\"{}\" cy=\"{}\" r=\"{}\" fill=\"{}\"/>\n", x, y, radius, colour);
}

/// A stack with a row for each layer, the lowest at the bottom. From left to right: arcs to what
/// it is made from, its name, its size, the images that share it, and what a build would do.
class Picture {
 public:
  explicit Picture(const Forecast& forecast) : forecast_(forecast) {
    int names = width_of("layer");
    int outlooks = 0;
    for (const ForecastLayer& layer : forecast.layers) {
      names = std::max(names, width_of(layer.name));
      outlooks = std::max(outlooks, width_of(layer.outlook()));
      largest_ = std::max(largest_, layer.size.value_or(0));
    }
    bars_ = kNames + names + kMargin;
    sharing_ = bars_ + kLongestBar + width_of("  ~999.9 MB  ");
    outlooks_ =
        sharing_ + kMargin +
        (several() ? kDot * static_cast<int>(forecast.images.size() + 1) : width_of("shared by"));
    width_ = std::max(outlooks_ + outlooks, kMargin + width_of(forecast.summary())) + kMargin;
    for (const std::string& image : forecast.images)
      top_ = std::max(top_, 70 + width_of(image) * 3 / 4);
  }

  std::string draw() const {
    std::string svg = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="13">)"
        "\n<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n",
        width_, y_of(0) + kRow);
    svg += headings();
    // The arcs that cause a build are drawn over the others.
    svg += arcs(false) + arcs(true);
    for (size_t i = 0; i < forecast_.layers.size(); ++i) svg += row(i);
    return svg + "</svg>\n";
  }

 private:
  static constexpr int kNames = kMargin + kArcs + 14;

  bool several() const { return forecast_.images.size() > 1; }
  int y_of(size_t index) const {
    return top_ + kRow * static_cast<int>(forecast_.layers.size() - index);
  }
  int x_of(size_t image) const { return sharing_ + kDot / 2 + kDot * static_cast<int>(image); }

  std::string headings() const {
    const char* grey = tint_of(State::inherited).line;
    std::string svg =
        label(kMargin, 24, forecast_.name, kInk, R"( font-size="17" font-weight="bold")") +
        label(kMargin, 48, forecast_.summary()) + label(kMargin, top_, "made from", grey) +
        label(kNames, top_, "layer", grey) + label(bars_, top_, "size", grey) +
        label(outlooks_, top_, "state", grey);
    if (!several()) return svg + label(sharing_, top_, "shared by", grey);
    for (size_t i = 0; i < forecast_.images.size(); ++i) {
      svg += label(x_of(i), top_, forecast_.images[i], grey,
                   fmt::format(" transform=\"rotate(-50 {} {})\"", x_of(i), top_));
    }
    return svg;
  }

  std::string arcs(bool causes) const {
    std::string svg;
    const std::vector<ForecastLayer>& layers = forecast_.layers;
    for (size_t i = 0; i < layers.size(); ++i) {
      for (const size_t need : layers[i].needs) {
        if (causes != (layers[i].state == State::build && layers[need].state == State::build))
          continue;
        const int reach = 14 + static_cast<int>((i - need) * kArcs / layers.size());
        svg += fmt::format(
            "<path d=\"M{0} {1}C{3} {1} {3} {2} {0} {2}\" fill=\"none\" stroke=\"{4}\"/>\n",
            kMargin + kArcs, y_of(i), y_of(need), kMargin + kArcs - reach,
            causes ? tint_of(State::build).line : kFaint);
      }
    }
    return svg;
  }

  std::string row(size_t index) const {
    const ForecastLayer& layer = forecast_.layers[index];
    const Tint tint = tint_of(layer.state);
    const int y = y_of(index);
    const int length = 2 + static_cast<int>(layer.size.value_or(0) * kLongestBar / largest_);
    std::string svg;
    if (index % 2 == 0) {
      svg = fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" fill=\"#f6f8fa\"/>\n",
                        kNames - 6, y - kRow / 2, width_ - kNames - 6, kRow);
    }
    svg += dot(kMargin + kArcs, y, 4, tint.line) + label(kNames, y, layer.name) +
           fmt::format(
               "<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"14\" fill=\"{}\" stroke=\"{}\"/>\n",
               bars_, y - 7, length, tint.fill, tint.line) +
           label(bars_ + length + 8, y, layer.size_text()) +
           label(outlooks_, y, layer.outlook(), tint.line);
    if (!several()) return svg + label(sharing_, y, forecast_.sharing(layer));
    for (size_t i = 0; i < forecast_.images.size(); ++i) {
      svg += std::ranges::count(layer.images, i) > 0 ? dot(x_of(i), y, 5, kInk)
                                                     : dot(x_of(i), y, 2, kFaint);
    }
    return svg;
  }

  const Forecast& forecast_;
  uint64_t largest_ = 1;
  // Where the headings and the columns are.
  int top_ = 84;
  int bars_;
  int sharing_;
  int outlooks_;
  int width_;
};

}  // namespace

std::string format_as_svg(const Forecast& forecast) {
  return Picture(forecast).draw();
}

}  // namespace cudaimg
