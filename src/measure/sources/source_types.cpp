#include <algorithm>
#include <array>

#include "measure/sources/source.hpp"

// Declares the SourceType that another file defines, so that a source needs no header.
#define SOURCE(type)              \
  [] {                            \
    extern const SourceType type; \
    return type;                  \
  }()

namespace jobwatt::measure {

std::span<const SourceType> source_types() {
  // In the order of "jobwatt sensors".
  static const std::array types{
      SOURCE(powercap_source),       //
      SOURCE(perf_rapl_source),      //
      SOURCE(amd_energy_source),     //
      SOURCE(site_source),           //
      SOURCE(hsmp_source),           //
      SOURCE(grace_source),          //
      SOURCE(ampere_source),         //
      SOURCE(nvml_source),           //
      SOURCE(amdgpu_source),         //
      SOURCE(intel_gpu_source),      //
      SOURCE(cray_source),           //
      SOURCE(ipmi_source),           //
      SOURCE(acpi_meter_source),     //
      SOURCE(jetson_source),         //
      SOURCE(battery_source),        //
      SOURCE(command_source),        //
      SOURCE(slurm_source),          //
      SOURCE(cpu_source),            //
      SOURCE(cpu_frequency_source),  //
      SOURCE(memory_source),         //
      SOURCE(disk_source),           //
      SOURCE(network_source),        //
      SOURCE(infiniband_source),     //
      SOURCE(nvml_usage_source),     //
      SOURCE(process_source),        //
      SOURCE(perf_cpu_source),       //
      SOURCE(cgroup_source),         //
      SOURCE(profile_source),        //
      SOURCE(marker_source),         //
      SOURCE(parsec_source),         //
  };
  return types;
}

std::span<const SourceType> sensor_types() {
  static const std::vector<SourceType> sensors = [] {
    std::vector<SourceType> found;
    std::ranges::copy_if(source_types(), std::back_inserter(found), &SourceType::is_sensor);
    return found;
  }();
  return sensors;
}

}  // namespace jobwatt::measure
