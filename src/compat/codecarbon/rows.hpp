#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/tags.hpp"

namespace jobwatt::compat::codecarbon {

inline constexpr double longest_run_s = 366 * 86'400.0;

/// What was used in some time. CodeCarbon has multiplied every energy by its PUE.
struct Usage {
  double seconds = 0;
  double kg = 0;
  double kwh = 0;
  double cpu_kwh = 0;
  double gpu_kwh = 0;
  double ram_kwh = 0;
};

/// A row of emissions.csv has a run's totals so far. A row of a task file has one task's own.
struct Row {
  std::string run_id;  ///< A UUID; for a row without one, a digest of the row.
  std::string task;    ///< Empty in emissions.csv.
  WallTime written;
  Usage usage;
  bool has_parts = false;  ///< Version 1 has only the total.
  std::optional<double> pue;
  /// The time that the memory's energy stands for, where its power was a constant.
  std::optional<double> memory_s;
  std::string project;
  Tags tags;
  std::string cpu_model;
  std::string gpu_model;
  int cpus = 0;
  int gpus = 0;
};

bool is_uuid(std::string_view text);

/// Whether the start of a file has CodeCarbon's header.
bool has_header(std::string_view start);

/// In the file's order. It names a row without usable figures on standard error, and leaves that
/// out. Throws Error.
std::vector<Row> read_rows(const fs::path& file);

}  // namespace jobwatt::compat::codecarbon
