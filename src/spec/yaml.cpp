#include "spec/yaml.h"

#include <yaml-cpp/eventhandler.h>

#include <sstream>

#include "base/limits.h"

namespace cudaimg {
namespace {

using YAML::anchor_t;
using YAML::Mark;

class Meter final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const Mark& mark) override {
    // yaml-cpp would find an endless row of empty documents before a stray comma.
    if (std::exchange(document_, mark.pos) == mark.pos) throw YAML::Exception(mark, "a stray `,`");
    later_ = total_.values > 0;
  }
  void OnDocumentEnd() override {}
  void OnNull(const Mark& mark, anchor_t anchor) override {
    if (open_.empty()) return;
    add(mark, anchored_[anchor] = {1, 0});
  }
  void OnScalar(const Mark& mark, const std::string& /*tag*/, anchor_t anchor,
                const std::string& value) override {
    add(mark, anchored_[anchor] = {1, value.size()});
  }
  void OnAlias(const Mark& mark, anchor_t anchor) override {
    if (!anchored_.contains(anchor)) throw RefusedYaml(mark, "this alias is inside its own anchor");
    add(mark, anchored_.at(anchor));
  }
  void OnSequenceStart(const Mark& mark, const std::string& /*tag*/, anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.emplace_back(anchor, total_);
    require(mark, limit::kNesting, open_.size());
    add(mark, {1, 0});
  }
  void OnSequenceEnd() override {
    const auto [anchor, before] = open_.back();
    open_.pop_back();
    anchored_[anchor] = {total_.values - before.values, total_.bytes - before.bytes};
  }
  void OnMapStart(const Mark& mark, const std::string& tag, anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    OnSequenceStart(mark, tag, anchor, style);
  }
  void OnMapEnd() override { OnSequenceEnd(); }

 private:
  struct Amount {
    uint64_t values = 0;
    uint64_t bytes = 0;
  };

  static void require(const Mark& mark, const Limit& limit, uint64_t amount) {
    if (amount <= limit.most) return;
    throw RefusedYaml(mark,
                      fmt::format("with any aliases expanded, the file has {}, which is the limit",
                                  limit.excess()));
  }

  void add(const Mark& mark, Amount amount) {
    if (later_) throw RefusedYaml(mark, "a spec is one YAML document");
    require(mark, limit::kYamlValues, total_.values += amount.values);
    require(mark, limit::kYamlSize, total_.bytes += amount.bytes);
  }

  int document_ = -1;
  bool later_ = false;  ///< Whether an earlier document had content.
  Amount total_;
  /// Each collection that has begun, with the total before it.
  std::vector<std::pair<anchor_t, Amount>> open_;
  std::map<anchor_t, Amount> anchored_;
};

}  // namespace

YAML::Node load_yaml(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  Meter meter;
  while (parser.HandleNextDocument(meter)) {
  }
  for (const YAML::Node& document : YAML::LoadAll(text)) {
    if (!document.IsNull()) return document;
  }
  return {};
}

}  // namespace cudaimg
