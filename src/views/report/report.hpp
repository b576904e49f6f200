#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/facility.hpp"
#include "analysis/run_summary.hpp"
#include "views/report/table.hpp"

namespace jobwatt::views {

/// Takes a report piece by piece, since that of a large run is large.
using Output = std::function<void(std::string_view)>;

/// The few lines that end `jobwatt run`.
std::string closing_text(const analysis::RunSummary& run, const analysis::Facility& facility);

/// The tables below a report's overview; none is empty. Without `all`, they are cut short.
std::vector<Table> detail_tables(const analysis::RunSummary& run, bool all,
                                 std::size_t most_rows = 24);

/// With `all`, tables are not cut short.
void write_text_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       bool all, const Output& out);
void write_markdown_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                           bool all, const Output& out);
void write_json_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       const Output& out);

/// What runs record of where and how they ran, as JSON.
std::string metadata_json(const std::vector<analysis::NodeSummary>& nodes,
                          const recording::Header& shared);

}  // namespace jobwatt::views
