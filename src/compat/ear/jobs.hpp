#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "compat/ear/columns.hpp"
#include "recording/events.hpp"

namespace jobwatt::compat::ear {

// What compss_genenergy calls the files that it joins from those of the nodes.
inline constexpr std::string_view joined_apps_name = "out_jobs.loops.csv";
inline constexpr std::string_view joined_loops_name = "loops.csv";

struct AppRows {
  std::vector<AppRow> apps;    ///< Several if a step started one program after another.
  std::vector<LoopRow> loops;  ///< By time.
};

struct NodeRows {
  std::map<AppId, AppRows> by_app;
  std::vector<recording::Notice> notices;  ///< About what is wrong in its files.
  /// What eacct's summary gives. A job's first node has that of them all.
  std::optional<double> stated_joules;
};

/// By host.
using JobRows = std::map<std::string, NodeRows>;

/// The rows of these files, by job. One that is in several of them, as it is once they have been
/// joined, comes once. Throws Error, also if there is none.
std::map<std::int64_t, JobRows> read_jobs(const std::vector<fs::path>& files);

}  // namespace jobwatt::compat::ear
