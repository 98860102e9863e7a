#include "sbom/spdx.h"

#include "oci/descriptor.h"
#include "oci/layer_files.h"
#include "sbom/inventory.h"

namespace cudaimg {
namespace {

Json spdx_package(const std::string& id, const std::string& name, const std::string& version) {
  return {{"SPDXID", id},
          {"name", name},
          {"versionInfo", version},
          {"downloadLocation", "NOASSERTION"},
          {"filesAnalyzed", false}};
}

Json relationship(const std::string& from, const char* type, const std::string& to) {
  return {{"spdxElementId", from}, {"relationshipType", type}, {"relatedSpdxElement", to}};
}

}  // namespace

std::optional<std::string> make_sbom(const StoredImage& stored) {
  const auto listing = read_final_file(stored.image, kInventoryPath);
  if (!listing) return std::nullopt;
  const Inventory inventory(*listing);
  const std::string image_id = "SPDXRef-Image";
  Json::array_t packages = {spdx_package(image_id, "image", stored.digest().str())};
  packages[0]["primaryPackagePurpose"] = "CONTAINER";
  Json::array_t relationships = {relationship("SPDXRef-DOCUMENT", "DESCRIBES", image_id)};
  for (const auto& [purl, package] : inventory.packages()) {
    const std::string id = "SPDXRef-Package-" + std::to_string(packages.size());
    packages.push_back(spdx_package(id, package.name, package.version));
    packages.back()["externalRefs"].push_back({{"referenceCategory", "PACKAGE-MANAGER"},
                                               {"referenceType", "purl"},
                                               {"referenceLocator", purl}});
    relationships.push_back(relationship(image_id, "CONTAINS", id));
  }
  return Json{{"spdxVersion", "SPDX-2.3"},
              {"dataLicense", "CC0-1.0"},
              {"SPDXID", "SPDXRef-DOCUMENT"},
              {"name", stored.digest().str()},
              {"documentNamespace", "urn:cudaimg:" + stored.digest().str()},
              {"creationInfo", {{"created", kImageTime}, {"creators", Strings{"Tool: cudaimg"}}}},
              {"packages", packages},
              {"relationships", relationships}}
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace cudaimg
