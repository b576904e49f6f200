#pragma once

#include <string>

#include "formats/paraver/merge.hpp"

namespace jobwatt::formats::paraver {

/// With `all`, lists and tables are not cut short.
std::string merge_text(const MergeResult& result, bool all);
std::string merge_json(const MergeResult& result);

}  // namespace jobwatt::formats::paraver
