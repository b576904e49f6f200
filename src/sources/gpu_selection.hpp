#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"

namespace jobwatt {

enum class GpuVendor { nvidia, amd, intel };

/// A GPU as a program can name it. A source lists those that its process may open.
struct Gpu {
  GpuVendor vendor = GpuVendor::nvidia;
  std::string device;  ///< The Device whose meter covers it; two dies may share one.
  std::string uuid;
  std::string pci_address;
  std::string model;
  std::vector<std::string> instance_uuids;  ///< MIG instances.
};

struct GpuSelection {
  std::vector<std::string> devices;  ///< Each once.
  std::vector<std::string> doubts;   ///< For the user, where a variable is wrong or ambiguous.
};

/// Only the variables that choose GPUs.
Environment gpu_variables(const Environment& environment);

/// The GPUs that a process with these variables may use. `gpus` is in each vendor's own order.
GpuSelection select_gpus(const std::vector<Gpu>& gpus, const Environment& variables);

}  // namespace jobwatt
