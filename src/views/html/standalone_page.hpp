#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "views/report/table.hpp"

namespace jobwatt::views {

/// A page that needs no other file. Its `script` draws `data`, and `text` stands in where scripts
/// are off. Throws Error in a build that has no scripts.
std::string standalone_page(std::string_view title, std::string_view text, const Json& data,
                            std::string_view script);

Json table_json(const Table& table);

}  // namespace jobwatt::views
