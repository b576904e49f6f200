#pragma once

#include <array>
#include <string_view>

#include "compat/ear/columns.hpp"
#include "formats/common/ear_quantities.hpp"
#include "recording/series.hpp"

namespace jobwatt::compat::ear {

/// The series that holds one of EAR's figures other than a power.
template <class Which>
struct ColumnSeries {
  Which column;
  std::string_view quantity;
  std::string_view unit;
  double factor = 1;       ///< From EAR's unit to ours.
  bool is_shared = false;  ///< Applications have parts of it, which add up.
  std::string_view device = recording::device_name::job;
};

inline constexpr auto node_column_series = std::to_array<ColumnSeries<Column>>({
    {Column::cpu_khz, recording::quantity::frequency, "Hz", 1e3, false,
     recording::device_name::host},
    {Column::uncore_khz, formats::ear_quantity::uncore_frequency, "Hz", 1e3, false,
     recording::device_name::host},
    {Column::cpi, formats::ear_quantity::cpi, "cycles"},
    {Column::mpi_percent, formats::ear_quantity::time_in_mpi, "%"},
    {Column::memory_gbs, formats::ear_quantity::memory_bandwidth, "GB/s", 1, true},
    {Column::io_mbs, formats::ear_quantity::io_bandwidth, "MB/s", 1, true},
    {Column::gflops, formats::ear_quantity::flop_rate, "GFLOP/s", 1, true},
    {Column::cpu_percent, recording::quantity::utilisation, "%", 1, true},
    {Column::cycles, recording::quantity::cycles, "", 1, true},
    {Column::instructions, recording::quantity::instructions, "", 1, true},
    {Column::l1_misses, "l1-misses", "", 1, true},
    {Column::l2_misses, "l2-misses", "", 1, true},
    {Column::l3_misses, "l3-misses", "", 1, true},
});

inline constexpr auto gpu_column_series = std::to_array<ColumnSeries<GpuColumn>>({
    {GpuColumn::khz, recording::quantity::frequency, "Hz", 1e3},
    {GpuColumn::memory_khz, "memory-frequency", "Hz", 1e3},
    {GpuColumn::percent, recording::quantity::utilisation, "%"},
    {GpuColumn::celsius, recording::quantity::temperature, "degC"},
});

}  // namespace jobwatt::compat::ear
