#include "compat/ear/columns.hpp"

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::compat::ear {
namespace {

/// Each column's names, today's first.
constexpr auto column_names = std::to_array<std::pair<Column, std::string_view>>({
    {Column::node_watts, "DC_NODE_POWER_W DC-NODE-POWER"},
    {Column::package_watts, "PCK_POWER_W PCK-POWER"},
    {Column::dram_watts, "DRAM_POWER_W DRAM-POWER"},
    {Column::cpu_khz, "AVG_CPUFREQ_KHZ AVG.CPUFREQ AVG.FREQ"},
    {Column::uncore_khz, "AVG_IMCFREQ_KHZ AVG.IMCFREQ"},
    {Column::cpi, "CPI"},
    {Column::memory_gbs, "MEM_GBS GBS"},
    {Column::io_mbs, "IO_MBS"},
    {Column::mpi_percent, "PERC_MPI P.MPI"},
    {Column::gflops, "GFLOPS CPU_GFLOPS"},
    {Column::cpu_percent, "CPU_UTIL"},
    {Column::cycles, "CYCLES"},
    {Column::instructions, "INSTRUCTIONS"},
    {Column::l1_misses, "L1_MISSES"},
    {Column::l2_misses, "L2_MISSES"},
    {Column::l3_misses, "L3_MISSES"},
    {Column::host, "NODENAME NODE_ID"},
    {Column::job, "JOBID JID"},
    {Column::step, "STEPID"},
    {Column::app, "APPID"},
    {Column::name, "JOBNAME APPNAME"},
    {Column::tag, "ENERGY_TAG"},
    {Column::seconds, "TIME_SEC TIME"},
    {Column::start, "START_TIME JOB_START_TIME"},
    {Column::library_start, "JOB_EARL_START_TIME"},
    {Column::library_enabled, "EARL_ENABLED"},
    {Column::timestamp, "TIMESTAMP"},
    {Column::elapsed, "ELAPSED"},
    {Column::iterations, "ITERATIONS"},
    {Column::daemon_seconds, "NODEMGR_TIME_SEC"},
    {Column::daemon_node_watts, "NODEMGR_DC_NODE_POWER_W"},
    {Column::daemon_package_watts, "NODEMGR_PCK_POWER_W"},
    {Column::daemon_dram_watts, "NODEMGR_DRAM_POWER_W"},
    {Column::daemon_cpu_khz, "NODEMGR_AVG_CPUFREQ_KHZ"},
});

/// Many other files have such names, so they count only beside JOB-STEP.
constexpr auto summary_column_names = std::to_array<std::pair<Column, std::string_view>>({
    {Column::job_and_step, "JOB-STEP JOB-STEP-AID JOB_ID-STEP_ID"},
    {Column::app, "AID"},
    {Column::host, "NODE NODE_ID"},
    {Column::name, "APPLICATION APPLICATION_ID"},
    {Column::nodes, "NODES"},
    {Column::seconds, "TIME(s) TIME"},
    {Column::node_watts, "POWER(W) POWER(Watts) POWER(s) POWER"},
    {Column::package_watts, "PKG_POW(W)"},
    {Column::dram_watts, "DRAM_POW(W)"},
    {Column::joules, "ENERGY(J)"},
    {Column::kwh, "ENERGY(KWh)"},
    {Column::cpu_ghz, "AVG AVG(GHz) FREQ(GHz) AVG/DEF/IMC(GHz) AVG/DEF/MEM(GHz) AVG-F/IMC-F"},
    {Column::cpi, "CPI"},
    {Column::memory_gbs, "GBS"},
    {Column::io_mbs, "IO(MBs)"},
    {Column::mpi_percent, "MPI%"},
});

constexpr std::size_t column_count = static_cast<std::size_t>(Column::cpu_ghz) + 1;

using ColumnNames = std::span<const std::pair<Column, std::string_view>>;

std::map<std::string, Column> by_key(ColumnNames all) {
  std::map<std::string, Column> columns;
  for (const auto& [column, names] : all) {
    for (const std::string_view name : split(names, ' ')) columns[column_key(name)] = column;
  }
  return columns;
}

/// In the order of GpuColumn, with # for the GPU's number.
constexpr std::array<std::string_view, gpu_figure_count> gpu_column_names{
    "GPU#_POWER_W GPU#_POWER GPOWER#", "GPU#_FREQ_KHZ GPU#_FREQ GFREQ#",
    "GPU#_MEM_FREQ_KHZ GPU#_MEM_FREQ GMEMFREQ#", "GPU#_UTIL_PERC GPU#_UTIL GUTIL#", "GPU#_TEMP"};

std::optional<Column> column_called(const std::string& key, FileKind kind) {
  static const auto of_files = by_key(column_names);
  static const auto of_summaries = by_key(summary_column_names);
  const auto& columns = kind == FileKind::summary ? of_summaries : of_files;
  const auto found = columns.find(key);
  return found == columns.end() ? std::nullopt : std::optional(found->second);
}

/// The GPU's number, and which of its figures.
std::optional<std::pair<int, std::size_t>> gpu_column_called(std::string key) {
  const std::size_t begin = key.find_first_of("0123456789");
  if (begin == std::string::npos) return std::nullopt;
  const std::size_t digits = key.find_first_not_of("0123456789", begin) - begin;
  const auto number = parse_integer<int>(key.substr(begin, digits));
  key.replace(begin, digits, "#");
  for (std::size_t figure = 0; number && figure < gpu_figure_count; ++figure) {
    std::string keys(gpu_column_names[figure]);
    std::erase(keys, '_');
    if (std::ranges::count(split(keys, ' '), key) > 0) return std::pair(*number, figure);
  }
  return std::nullopt;
}

}  // namespace

std::string column_key(std::string_view name) {
  std::string key;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) key += static_cast<char>(std::toupper(c));
  }
  return key;
}

std::string_view name_of(Column column, FileKind kind) {
  const ColumnNames all =
      kind == FileKind::summary ? ColumnNames(summary_column_names) : column_names;
  const auto entry = std::ranges::find(all, column, &ColumnNames::value_type::first);
  return entry->second.substr(0, entry->second.find(' '));
}

std::optional<Columns> Columns::of(const std::vector<std::string_view>& cells) {
  Columns columns;
  columns.places_.resize(column_count);
  const bool is_summary = std::ranges::any_of(cells, [](std::string_view cell) {
    return column_called(column_key(cell), FileKind::summary) == Column::job_and_step;
  });
  if (is_summary) columns.kind_ = FileKind::summary;
  std::vector<std::string> keys;
  for (const std::string_view cell : cells) {
    keys.push_back(column_key(cell));
    if (keys.back() == "JOBDEFFREQEARLENABLED") {  // EAR 5.2.0 forgets a separator
      columns.add("JOB_DEF_FREQ");
      columns.add("EARL_ENABLED");
    } else {
      columns.add(cell);
    }
  }
  while (!columns.names_.empty() && columns.names_.back().empty()) columns.names_.pop_back();
  if (is_summary) {
    // eacct's table of loops has no energy.
    if (!columns.has(Column::joules) && !columns.has(Column::kwh)) return std::nullopt;
    return columns;
  }

  // Other tools have job ids, times and CPI too.
  const bool has_power = columns.has(Column::node_watts) || columns.has(Column::package_watts);
  if (!has_power ||
      std::ranges::count_if(columns.places_, &std::optional<std::size_t>::has_value) < 3) {
    return std::nullopt;
  }
  const auto has_key = [&](const char* key) { return std::ranges::count(keys, key) > 0; };
  if (std::ranges::any_of(std::array{"TIMESTAMP", "ITERTIMESEC", "LOOPID", "FIRSTEVENT"},
                          has_key)) {
    columns.kind_ = FileKind::loops;
  }
  const auto place = [&](Column column) -> auto& {
    return columns.places_[static_cast<std::size_t>(column)];
  };
  // Up to EAR 4.0, APP_ID is the job's name.
  if (has_key("NODEID") && !columns.has(Column::name)) {
    std::swap(place(Column::app), place(Column::name));
  }
  const std::array misplaced{"IOMBS", "PMPI", "GBS"};
  columns.misplaced_names_ = !std::ranges::search(keys, misplaced).empty();
  if (columns.misplaced_names_) {
    place(Column::io_mbs) = place(Column::mpi_percent) = place(Column::memory_gbs) = std::nullopt;
  }
  return columns;
}

void Columns::add(std::string_view name) {
  const std::string key = column_key(name);
  std::optional<std::size_t>* place = nullptr;
  if (const auto column = column_called(key, kind_)) {
    place = &places_[static_cast<std::size_t>(*column)];
  } else if (const auto gpu = gpu_column_called(key)) {
    place = &gpus_[gpu->first][gpu->second];
  }
  if (place && *place) repeated_ = name;
  if (place) *place = names_.size();
  names_.emplace_back(name);
}

std::optional<std::size_t> Columns::find(Column column) const {
  return places_[static_cast<std::size_t>(column)];
}

std::vector<Column> Columns::needed() const {
  using enum Column;
  if (kind_ == FileKind::summary) return {job_and_step, seconds, has(joules) ? joules : kwh};
  if (kind_ == FileKind::apps) return {host, job, step, seconds, node_watts};
  if (has(timestamp)) return {host, job, step, timestamp, node_watts};
  return {host};
}

std::string Columns::fault() const {
  if (!repeated_.empty()) {
    return fmt::format("the header has {} twice; remove one of the columns", printable(repeated_));
  }
  for (const Column column : needed()) {
    if (has(column)) continue;
    return fmt::format("the header has no {}, without which the energy cannot be added up",
                       name_of(column, kind_));
  }
  return {};
}

std::size_t Columns::least_cells() const {
  std::vector<Column> columns = needed();
  columns.insert(columns.end(), {Column::app, Column::start, Column::library_start,
                                 Column::daemon_seconds, Column::daemon_node_watts, Column::nodes});
  std::size_t last = 0;
  for (const Column column : columns) last = std::max(last, find(column).value_or(0));
  return last + 1;
}

bool Columns::allows(std::size_t cells) const {
  if (cells == names_.size()) return true;
  if (kind_ == FileKind::summary) return cells >= least_cells();
  return cells >= least_cells() &&
         std::ranges::any_of(gpus_, [&](const auto& gpu) { return gpu.second.front() == cells; });
}

std::string Columns::current_name(std::size_t place) const {
  if (const auto known = std::ranges::find(places_, place); known != places_.end()) {
    return std::string(name_of(static_cast<Column>(known - places_.begin())));
  }
  const std::string key = column_key(names_[place]);
  if (column_called(key, kind_)) return "MISPLACED_" + names_[place];
  const auto gpu = gpu_column_called(key);
  if (!gpu) return names_[place];
  std::string name(split(gpu_column_names[gpu->second], ' ').front());
  return name.replace(name.find('#'), 1, std::to_string(gpu->first));
}

bool Columns::is_text(std::size_t place) const {
  const std::string key = column_key(names_[place]);
  return find(Column::host) == place || find(Column::name) == place ||
         std::ranges::any_of(std::array{"USER", "GROUP", "ACCOUNT", "TAG", "DATE"},
                             [&](const char* part) { return contains(key, part); });
}

}  // namespace jobwatt::compat::ear
