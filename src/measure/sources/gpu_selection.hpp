#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"

namespace jobwatt::measure {

struct SourceContext;

enum class GpuVendor { nvidia, amd, intel };

/// A GPU as a program can name it. A source lists those that its process may open.
struct Gpu {
  GpuVendor vendor = GpuVendor::nvidia;
  /// The Device whose meter covers it. Two dies may share one, and it is empty if there is none.
  std::string device;
  std::string uuid;
  std::string pci_address;
  std::string model;
  std::vector<std::string> instance_uuids;  ///< MIG instances, or an AMD partition.
  int tiles = 1;
  bool is_integrated = false;
};

struct GpuSelection {
  std::vector<std::string> devices;   ///< Each once.
  std::vector<std::string> warnings;  ///< For the user, where a variable is wrong or ambiguous.
};

/// Only the variables that choose GPUs.
Environment gpu_variables(const Environment& environment);

/// The same for a wrapper, with entries of our own for what else bears on the choice: that Slurm
/// gave the job no GPU, and that its `command` sets one of the variables itself.
Environment job_gpu_variables(const SourceContext& context, const Environment& environment,
                              const std::vector<std::string>& command);

/// The GPUs that a process with these variables may use. `gpus` is in each vendor's own order.
GpuSelection select_gpus(const std::vector<Gpu>& gpus, const Environment& variables);

}  // namespace jobwatt::measure
