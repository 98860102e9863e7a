#include "spec/variants.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "spec/document.h"
#include "spec/overlay.h"
#include "spec/slug.h"

namespace cudaimg {
namespace {

/// As many as GitHub Actions takes in one matrix.
constexpr size_t kMostVariants = 256;

/// One value of one axis.
struct Choice {
  std::string axis;
  std::string value;
  std::string word;  ///< Its part of a variant's default name.
  Value changes;     ///< A map of the spec's keys.
};
using Choices = std::vector<Choice>;

Choices read_axis(const Value::Member& axis) {
  Choices choices;
  const auto add = [&](const Value& named, const Value& changes) {
    const std::string value = named.text();
    if (std::ranges::count(choices, value, &Choice::value) > 0)
      named.fail(fmt::format("`{}` is given twice", value));
    const std::string prefix = match(value, R"(\d.*)").empty() ? "" : axis.name;
    choices.push_back({axis.name, value, slug(prefix + value), changes});
  };
  axis.key.matching(R"((?!variant$)\w+)", "a name for an axis", "use another word");
  if (axis.value.is_map()) {
    for (const Value::Member& named : axis.value.members()) add(named.key, named.value);
  } else {
    for (const Value& item : axis.value.list())
      add(item, item.with_members({{axis.name, axis.key, item}}));
  }
  if (choices.empty()) axis.key.fail(fmt::format("`{}` has no values", axis.name));
  return choices;
}

/// The last axis varies fastest.
std::vector<Choices> combinations_of(const Value& matrix) {
  std::vector<Choices> combinations(1);
  for (const Value::Member& axis : matrix.members()) {
    if (axis.name == "tag" || axis.name == "exclude") continue;
    const Choices choices = read_axis(axis);
    if (combinations.size() * choices.size() > kMostVariants)
      axis.key.fail(fmt::format("the matrix has more than {} variants", kMostVariants));
    for (const Choices& start : std::exchange(combinations, {})) {
      for (const Choice& choice : choices) combinations.emplace_back(start).push_back(choice);
    }
  }
  if (combinations[0].empty()) matrix.fail("`matrix` has no axis", "add `cuda: [12.8, 13.0]`");
  return combinations;
}

/// Whether the combination has every value that an item of `exclude` names.
bool is_excluded(const Choices& choices, const Value& item) {
  return std::ranges::all_of(item.members(), [&](const Value::Member& member) {
    return std::ranges::any_of(choices, [&](const Choice& choice) {
      return choice.axis == member.name && choice.value == member.value.text();
    });
  });
}

std::vector<Choices> without_excluded(const std::vector<Choices>& all,
                                      const std::optional<Value>& exclude) {
  if (!exclude) return all;
  const std::vector<Value> items = exclude->items();
  for (const Value& item : items) {
    if (std::ranges::none_of(all,
                             [&](const Choices& choices) { return is_excluded(choices, item); }))
      item.fail("no variant has these values", "write each axis and value as in the matrix");
  }
  std::vector<Choices> kept;
  for (const Choices& choices : all) {
    if (std::ranges::none_of(items, [&](const Value& item) { return is_excluded(choices, item); }))
      kept.push_back(choices);
  }
  if (kept.empty()) exclude->fail("`exclude` leaves no variant");
  return kept;
}

Value with_choices(const Value& document, std::span<const Choice> choices) {
  return choices.empty() ? document
                         : with_choices(overlaid(document, choices[0].changes), choices.subspan(1));
}

Variants read_matrix(const Value& matrix, const Value& document, const fs::path& file) {
  Strings keys = {"tag", "exclude"};
  for (const Value::Member& axis : matrix.members()) keys.push_back(axis.name);
  const Fields fields(matrix, keys);
  const Value namer = fields["tag"].value_or(matrix);
  Variants variants;
  for (const Choices& choices : without_excluded(combinations_of(matrix), fields["exclude"])) {
    Variant variant;
    Strings words;
    for (const Choice& choice : choices) {
      variant.values[choice.axis] = choice.value;
      words.push_back(choice.word);
    }
    variant.name = fields["tag"] ? variant.expand(namer.text()) : join(words, "-");
    if (variant.name.size() > 128 ||
        match(variant.name, "[A-Za-z0-9]+([-._][A-Za-z0-9]+)*").empty()) {
      namer.fail(
          fmt::format("`{}` is not a valid tag", variant.name),
          "write a `tag` of letters, digits, `.`, `-` and axes in braces, as in \"cu{cuda}\"");
    }
    if (std::ranges::count(variants, variant.name, &Variant::name) > 0) {
      namer.fail(fmt::format("two variants are named `{}`", variant.name),
                 "put each axis in `tag`");
    }
    variant.specs = with_context(fmt::format("the variant `{}` is wrong", variant.name), [&] {
      return read_specs(with_choices(document, choices), file, variant.name);
    });
    variants.push_back(std::move(variant));
  }
  return variants;
}

}  // namespace

std::string Variant::expand(std::string text) const {
  for (const auto& [axis, value] : values)
    text = replace_all(text, fmt::format("{{{}}}", axis), slug(value));
  return name.empty() ? text : replace_all(text, "{variant}", name);
}

Variants load_variants(const fs::path& file) {
  const Value document = Value::load(file);
  if (file.extension() == ".lock") throw InvalidInput("that is a lock", "name the spec instead");
  Strings keys = spec_keys();
  keys.emplace_back("matrix");
  const auto matrix = Fields(document, keys)["matrix"];
  std::vector<Value::Member> members;
  std::ranges::copy_if(document.members(), std::back_inserter(members),
                       [](const Value::Member& member) { return member.name != "matrix"; });
  const Value image = document.with_members(members);
  return matrix ? read_matrix(*matrix, image, file)
                : Variants{{{}, {}, read_specs(image, file, {})}};
}

Variants selected(Variants variants, const Selection& selection) {
  Strings names;
  for (const Variant& variant : variants) names.push_back(variant.name);
  for (const std::string& name : selection.variants) {
    if (names.front().empty()) throw InvalidInput("--variant needs a spec with a `matrix`");
    if (std::ranges::count(names, name) == 0)
      throw InvalidInput(fmt::format("the spec has no variant `{}`", name), suggest(name, names));
  }
  const auto leaves_out = [](const auto& list, const auto& item) {
    return !list.empty() && std::ranges::count(list, item) == 0;
  };
  for (Variant& variant : variants) {
    std::erase_if(variant.specs, [&](const Spec& spec) {
      return leaves_out(selection.variants, variant.name) ||
             leaves_out(selection.platforms, spec.platform);
    });
  }
  std::erase_if(variants, [](const Variant& variant) { return variant.specs.empty(); });
  for (const Platform platform : selection.platforms) {
    if (std::ranges::none_of(variants, [&](const Variant& variant) {
          return std::ranges::count(variant.specs, platform, &Spec::platform) > 0;
        })) {
      throw InvalidInput(fmt::format("the spec has no image for {}", platform.str()),
                         "add it to `platforms`");
    }
  }
  return variants;
}

}  // namespace cudaimg
