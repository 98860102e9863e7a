#pragma once

#include "base/text.h"

namespace cudaimg {

/// `text` for XML's content and attributes. What XML cannot hold becomes U+FFFD.
std::string xml_text(const std::string& text);

/// `text` as code, on one line of Markdown or in a cell of its tables.
std::string markdown_code(const std::string& text);

/// Rows of cells, each column as wide as its longest. Those in `right` are aligned right.
std::string aligned(const std::vector<Strings>& rows, const std::vector<size_t>& right = {});

/// "a, b, c and 2 more"
std::string first_few(const Strings& names);

}  // namespace cudaimg
