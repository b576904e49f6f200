#pragma once

#include "compat/perun/files/tree.hpp"
#include "views/report/report.hpp"

namespace jobwatt::compat::perun {

/// Throws Error with a reason, to which the caller adds the file's name.
Node parse_json(std::string text);

/// On one line, in the layout that perun writes. What is unknown is null.
void write_json(const Node& node, const views::Output& out);

}  // namespace jobwatt::compat::perun
