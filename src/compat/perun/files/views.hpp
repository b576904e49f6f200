#pragma once

#include <vector>

#include "compat/perun/files/tree.hpp"
#include "views/report/report.hpp"

// perun's formats that show one run. Of `app` they need no more than its figures and its runs' ids.

namespace jobwatt::compat::perun {

std::string text_report(const Node& app, const Node& run);

/// For github-action-benchmark.
std::string bench_json(const Node& app, const Node& run);

/// A row for each reading.
void write_csv(const Node& run, const views::Output& out);

/// "measured: cpu, dram". Empty unless jobwatt wrote the run.
std::string basis_text(const Node& run);

/// In Markdown, aligned right, as perun prints its tables. The first row has the headings.
std::string pipe_table(const std::vector<std::vector<std::string>>& rows);

/// The factor that "k", "G" or the like stands for.
std::optional<double> magnitude_of(std::string_view symbol);

}  // namespace jobwatt::compat::perun
