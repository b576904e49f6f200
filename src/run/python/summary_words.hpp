#pragma once

#include "analysis/facility.hpp"
#include "base/json.hpp"

namespace jobwatt::run::python {

/// What Python shows of a run: the "text" that ends `jobwatt run`, and for a notebook's table its
/// "headline" and its "rows" of a label and a line.
Json summary_words(const analysis::RunSummary& run, const analysis::Facility& facility);

}  // namespace jobwatt::run::python
