#pragma once

#include "base/files.hpp"
#include "views/report/report.hpp"

// A run's time series as lines of JSON. Times count from each line's "origin_unix_ns". Both throw
// Error.

namespace jobwatt::run::python {

/// A line for each series of each recording.
void write_series(const fs::path& run, const views::Output& out);

/// A line for each of the job's own counters in each thread.
void write_counters(const fs::path& run, const views::Output& out);

/// The `summary_words` of a run.
void write_words(const fs::path& run, const Settings& settings, const views::Output& out);

/// The `span_shares` for standard input, whose lines are the number of parts and then the spans.
void write_shares(const fs::path& run, const views::Output& out);

}  // namespace jobwatt::run::python
