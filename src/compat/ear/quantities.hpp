#pragma once

#include <array>
#include <string_view>

#include "compat/ear/columns.hpp"
#include "formats/common/ear_quantities.hpp"
#include "recording/series.hpp"

namespace jobwatt::ear {

/// The series that holds one of EAR's figures other than a power.
template <class Which>
struct Counterpart {
  Which column;
  std::string_view quantity;
  std::string_view unit;
  double factor = 1;  ///< From EAR's unit to ours.
  std::string_view device = device_name::job;
  bool is_shared = false;  ///< Applications have parts of it, which add up.
};

inline constexpr auto node_counterparts = std::to_array<Counterpart<Column>>({
    {Column::cpu_khz, quantity::frequency, "Hz", 1e3, device_name::host},
    {Column::uncore_khz, ear_quantity::uncore_frequency, "Hz", 1e3, device_name::host},
    {Column::cpi, ear_quantity::cpi, "cycles"},
    {Column::mpi_percent, ear_quantity::time_in_mpi, "%"},
    {Column::memory_gbs, ear_quantity::memory_bandwidth, "GB/s", 1, device_name::job, true},
    {Column::io_mbs, ear_quantity::io_bandwidth, "MB/s", 1, device_name::job, true},
    {Column::gflops, ear_quantity::flop_rate, "GFLOP/s", 1, device_name::job, true},
    {Column::cpu_percent, quantity::utilisation, "%", 1, device_name::job, true},
    {Column::cycles, quantity::cycles, "", 1, device_name::job, true},
    {Column::instructions, quantity::instructions, "", 1, device_name::job, true},
    {Column::l1_misses, "l1-misses", "", 1, device_name::job, true},
    {Column::l2_misses, "l2-misses", "", 1, device_name::job, true},
    {Column::l3_misses, "l3-misses", "", 1, device_name::job, true},
});

inline constexpr auto gpu_counterparts = std::to_array<Counterpart<GpuColumn>>({
    {GpuColumn::khz, quantity::frequency, "Hz", 1e3},
    {GpuColumn::memory_khz, "memory-frequency", "Hz", 1e3},
    {GpuColumn::percent, quantity::utilisation, "%"},
    {GpuColumn::celsius, quantity::temperature, "degC"},
});

}  // namespace jobwatt::ear
