#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "compat/ear/columns.hpp"

namespace jobwatt::compat::ear {

/// What a row measured, in EAR's units. As in EAR, what was not measured is zero.
struct RowFigures {
  std::array<double, figure_count> node{};
  std::map<int, std::array<double, gpu_figure_count>> gpus;

  double& operator[](Column column) { return node[static_cast<std::size_t>(column)]; }
  double operator[](Column column) const { return node[static_cast<std::size_t>(column)]; }
};

/// An application on a node of a job.
struct AppId {
  std::int64_t step = 0;
  std::int64_t app = 0;  ///< A PID; 0 in the daemon's rows, and before EAR 5.

  auto operator<=>(const AppId&) const = default;
  /// The batch script and its kin, which last as long as the job does.
  bool spans_job() const { return step >= 4294967290; }
};

/// Which of the files, and which line of it.
struct RowOrigin {
  std::size_t file = 0;
  std::size_t line = 0;

  auto operator<=>(const RowOrigin&) const = default;
};

struct AppRow {
  RowOrigin origin;
  std::string name;
  std::string tag;
  bool by_daemon = false;  ///< It ran without EAR's library.
  bool is_of_summary = false;
  std::optional<std::int64_t> start;  ///< Unix seconds.
  double seconds = 0;
  RowFigures figures;
};

/// It describes the time before its `timestamp`.
struct LoopRow {
  RowOrigin origin;
  std::optional<std::int64_t> timestamp;  ///< Unix seconds, unless `is_relative`.
  bool is_relative = false;               ///< Counted from the application's start.
  double elapsed_s = 0;
  RowFigures figures;
};

}  // namespace jobwatt::compat::ear
