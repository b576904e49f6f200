#include "compat/ear/row_writer.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::compat::ear {
namespace {

constexpr int gpus_in_header = 8;

std::string figure_names(FileKind kind) {
  const bool apps = kind == FileKind::apps;
  std::string names = fmt::format(
      "AVG_CPUFREQ_KHZ;AVG_IMCFREQ_KHZ;DEF_FREQ_KHZ;{};CPI;TPI;MEM_GBS;IO_MBS;PERC_MPI;"
      "DC_NODE_POWER_W;DRAM_POWER_W;PCK_POWER_W;CYCLES;INSTRUCTIONS;{};L1_MISSES;L2_MISSES;"
      "L3_MISSES;SPOPS_SINGLE;SPOPS_128;SPOPS_256;SPOPS_512;DPOPS_SINGLE;DPOPS_128;{};DPOPS_512;"
      "TEMP0;TEMP1;TEMP2;TEMP3",
      apps ? "TIME_SEC" : "ITER_TIME_SEC", apps ? "CPU-GFLOPS" : "GFLOPS",
      apps ? "DP_256" : "DPOPS_256");
  for (int gpu = 0; gpu < gpus_in_header; ++gpu) {
    for (const char* name : {"POWER_W", "FREQ_KHZ", "MEM_FREQ_KHZ", "UTIL_PERC", "MEM_UTIL_PERC",
                             "GFLOPS", "TEMP", "MEMTEMP"}) {
      names += fmt::format(";GPU{}_{}", gpu, name);
    }
  }
  return names;
}

std::string header_of(FileKind kind) {
  if (kind == FileKind::loops) {
    return fmt::format(
        "JOBID;STEPID;APPID;NODENAME;{};LOOPID;LOOP_NEST_LEVEL;LOOP_SIZE;TIMESTAMP;ELAPSED;DATE;"
        "CPU_UTIL\n",
        figure_names(kind));
  }
  return fmt::format(
      "NODENAME;JOBID;STEPID;APPID;USERID;GROUPID;JOBNAME;USER_ACC;ENERGY_TAG;POLICY;POLICY_TH;"
      "START_TIME;END_TIME;START_DATE;END_DATE;{};CPU_UTIL;JOB_EARL_START_TIME;JOB_EARL_END_TIME\n",
      figure_names(kind));
}

bool is_whole(Column column) {
  return is_count(column) || column == Column::cpu_khz || column == Column::uncore_khz;
}

std::string without_number(std::string name) {
  if (name.starts_with("GPU")) name[3] = 'n';
  if (name.starts_with("TEMP")) name[4] = 'n';
  return name;
}

}  // namespace

RowWriter::RowWriter(FileKind kind)
    : header_(header_of(kind)),
      columns_(*Columns::of(split(trim(header_), ';'))),
      filled_(columns_.names().size()) {
  for (const std::string& name : columns_.names()) places_.emplace(name, places_.size());
}

std::string RowWriter::row(const Cells& cells, const RowFigures& figures) {
  std::vector<std::string> row(filled_.size(), "0");
  const auto put = [&](std::size_t place, double value, bool whole) {
    row[place] = fmt::format("{:.{}f}", std::max(0.0, value), whole ? 0 : 6);
    if (value > 0) filled_[place] = true;
  };
  for (std::size_t i = 0; i < figure_count; ++i) {
    const auto column = static_cast<Column>(i);
    put(*columns_.find(column), figures[column], is_whole(column));
  }
  for (const auto& [number, gpu] : figures.gpus) {
    for (std::size_t i = 0; number < gpus_in_header && i < gpu.size(); ++i) {
      put(*columns_.gpus().at(number)[i], gpu[i], static_cast<GpuColumn>(i) != GpuColumn::watts);
    }
  }
  for (const auto& [name, cell] : cells) {
    const std::size_t place = places_.find(name)->second;
    row[place] = cell.empty() ? " " : cell;
    filled_[place] = true;
  }
  return join(row, ";") + '\n';
}

std::vector<std::string> RowWriter::unfilled() const {
  std::set<std::string> named;
  for (const auto& [name, place] : places_) {
    if (filled_[place]) named.insert(without_number(name));
  }
  std::vector<std::string> names;
  for (const std::string& name : columns_.names()) {
    if (named.insert(without_number(name)).second) names.push_back(without_number(name));
  }
  return names;
}

}  // namespace jobwatt::compat::ear
