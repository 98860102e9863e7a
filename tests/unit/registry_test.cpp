#include "registry/challenge.h"
#include "support.h"

namespace cudaimg {

TEST_CASE("a challenge is read with its quoted commas, and Bearer is preferred") {
  using Parameters = std::map<std::string, std::string>;
  const Challenge hub = Challenge::parse(
      R"(Bearer realm="https://a/token",service=reg, scope="repository:x:pull,push")");
  CHECK(hub.scheme == "bearer");
  CHECK(hub.parameters == Parameters{{"realm", "https://a/token"},
                                     {"service", "reg"},
                                     {"scope", "repository:x:pull,push"}});
  for (const char* both :
       {R"(Basic realm="b", Bearer Realm="t")", R"(bearer realm="t", Basic realm="b")"}) {
    CHECK(Challenge::parse(both).scheme == "bearer");
    CHECK(Challenge::parse(both).parameters == Parameters{{"realm", "t"}});
  }
  CHECK(Challenge::parse(R"(Basic realm="a \"b\" \\")").parameters.at("realm") == R"(a "b" \)");
  CHECK(Challenge::parse(R"(Bearer x-y=1, realm="t")").parameters.at("realm") == "t");
  CHECK(Challenge::parse("").scheme.empty());
}

}  // namespace cudaimg
