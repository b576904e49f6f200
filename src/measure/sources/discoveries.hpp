#pragma once

#include "measure/sources/source.hpp"

// Each is defined in the file of its name, and has a line in source_types.cpp.

namespace jobwatt {

Discovery discover_powercap(const SourceContext& context);
Discovery discover_perf_rapl(const SourceContext& context);
Discovery discover_amd_energy(const SourceContext& context);
Discovery discover_site(const SourceContext& context);
Discovery discover_hsmp(const SourceContext& context);
Discovery discover_grace(const SourceContext& context);
Discovery discover_nvml(const SourceContext& context);
Discovery discover_amdgpu(const SourceContext& context);
Discovery discover_intel_gpu(const SourceContext& context);
Discovery discover_cray(const SourceContext& context);
Discovery discover_ipmi(const SourceContext& context);
Discovery discover_acpi_meter(const SourceContext& context);
Discovery discover_command(const SourceContext& context);

Discovery discover_cpu(const SourceContext& context);
Discovery discover_cpu_frequency(const SourceContext& context);
Discovery discover_memory(const SourceContext& context);
Discovery discover_disk(const SourceContext& context);
Discovery discover_network(const SourceContext& context);
Discovery discover_infiniband(const SourceContext& context);
Discovery discover_nvml_usage(const SourceContext& context);
Discovery discover_process(const SourceContext& context);
Discovery discover_perf_cpu(const SourceContext& context);
Discovery discover_cgroup(const SourceContext& context);

}  // namespace jobwatt
