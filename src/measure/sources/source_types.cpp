#include <array>

#include "measure/sources/discoveries.hpp"

namespace jobwatt {

std::span<const SourceType> source_types() {
  using enum Pace;
  constexpr bool fast = false;
  constexpr bool slow = true;
  static constexpr auto types = std::to_array<SourceType>({
      {"powercap", "CPU and DRAM energy (RAPL files)", energy, fast, discover_powercap},
      {"perf-rapl", "CPU and DRAM energy (RAPL perf events)", energy, fast, discover_perf_rapl},
      {"amd-energy", "AMD socket energy (amd_energy, zenergy)", energy, fast, discover_amd_energy},
      {"site", "CPU and DRAM energy from the site's sampler", energy, slow, discover_site},
      {"hsmp", "AMD socket power (HSMP)", energy, slow, discover_hsmp},
      {"grace", "NVIDIA Grace module and socket power", energy, slow, discover_grace},
      {"nvml", "NVIDIA GPU energy and power", energy, slow, discover_nvml},
      {"amdgpu", "AMD GPU energy, power and use", energy, slow, discover_amdgpu},
      {"intel-gpu", "Intel GPU energy (i915, xe)", energy, slow, discover_intel_gpu},
      {"cray", "HPE Cray node energy (pm_counters)", energy, fast, discover_cray},
      {"ipmi", "Node power from the BMC (DCMI)", energy, slow, discover_ipmi},
      {"acpi-meter", "Node power from the firmware (ACPI)", energy, slow, discover_acpi_meter},
      {"command", "A wall meter or PDU, through your command", energy, slow, discover_command},
      {"cpu", "CPU time of the node", resource, fast, discover_cpu},
      {"cpu-frequency", "Mean CPU frequency", resource, slow, discover_cpu_frequency},
      {"memory", "Memory in use on the node", resource, fast, discover_memory},
      {"disk", "Disk traffic of the node", resource, fast, discover_disk},
      {"network", "Network traffic of the node", resource, fast, discover_network},
      {"infiniband", "InfiniBand traffic of each port", resource, slow, discover_infiniband},
      {"nvml-usage", "NVIDIA GPU use, memory, clocks, heat", resource, slow, discover_nvml_usage},
      {"process", "CPU time, memory and I/O of the job", resource, slow, discover_process},
      {"perf-cpu", "Cycles and instructions of the job", resource, slow, discover_perf_cpu},
      {"cgroup", "CPU time, memory and I/O of a Slurm job", resource, fast, discover_cgroup},
  });
  return types;
}

}  // namespace jobwatt
