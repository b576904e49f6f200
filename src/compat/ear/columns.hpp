#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt::compat::ear {

enum class FileKind {
  apps,   ///< A row for each job, step, application and node.
  loops,  ///< A row for each sampling window.
  /// What eacct shows: a row for each step with the means of its nodes, or one for each node.
  summary,
};

/// The columns that we give a meaning, whatever a generation of EAR calls them.
enum class Column {
  // Means over a row's time.
  node_watts,
  package_watts,
  dram_watts,
  cpu_khz,
  uncore_khz,
  cpi,
  memory_gbs,
  io_mbs,
  mpi_percent,
  gflops,
  cpu_percent,
  // Counts in it.
  cycles,
  instructions,
  l1_misses,
  l2_misses,
  l3_misses,
  // What a row is about, and when.
  host,
  job,
  step,
  app,
  name,
  tag,
  seconds,
  start,
  library_start,
  library_enabled,
  timestamp,
  elapsed,
  iterations,
  // From EAR 5.2, what the node's daemon measured.
  daemon_seconds,
  daemon_node_watts,
  daemon_package_watts,
  daemon_dram_watts,
  daemon_cpu_khz,
  // Of a summary.
  job_and_step,
  nodes,
  joules,
  kwh,
  cpu_ghz,
};

inline constexpr std::size_t figure_count = static_cast<std::size_t>(Column::host);

constexpr bool is_count(Column column) { return column >= Column::cycles; }

enum class GpuColumn { watts, khz, memory_khz, percent, celsius };

inline constexpr std::size_t gpu_figure_count = 5;

/// A header line.
class Columns {
 public:
  /// Nothing if these cells are not the header of an EAR file.
  static std::optional<Columns> of(const std::vector<std::string_view>& cells);

  FileKind kind() const { return kind_; }
  const std::vector<std::string>& names() const { return names_; }
  std::optional<std::size_t> find(Column column) const;
  bool has(Column column) const { return find(column).has_value(); }

  using GpuPlaces = std::array<std::optional<std::size_t>, gpu_figure_count>;
  /// By the GPU's number.
  const std::map<int, GpuPlaces>& gpus() const { return gpus_; }

  /// Why no row under it can be read; empty if they can.
  std::string fault() const;
  /// How many cells a row must have for its energy to be known.
  std::size_t least_cells() const;
  /// Whether EAR writes rows of this many cells under it: some leave out the GPUs that a node
  /// lacks.
  bool allows(std::size_t cells) const;
  /// One release's header has three names in another order than its rows have the values.
  bool has_misplaced_names() const { return misplaced_names_; }
  /// What today's EAR calls the column at this place, as far as we know.
  std::string current_name(std::size_t place) const;
  /// Whether a column holds text, even where that looks like a number.
  bool is_text(std::size_t place) const;

 private:
  void add(std::string_view name);
  std::vector<Column> needed() const;

  FileKind kind_ = FileKind::apps;
  std::vector<std::string> names_;
  std::vector<std::optional<std::size_t>> places_;
  std::map<int, GpuPlaces> gpus_;
  std::string repeated_;
  bool misplaced_names_ = false;
};

/// As today's EAR calls it.
std::string_view name_of(Column column, FileKind kind = FileKind::apps);

/// A column's name without what people and EAR's generations change: "Dc-Node-Power" and
/// "DC_NODE_POWER" are both "DCNODEPOWER".
std::string column_key(std::string_view name);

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
  /// Whether it is a special step, such as the batch script, which lasts as long as the job.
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
