#include "recording/series.hpp"

namespace jobwatt::recording {

std::string_view to_string(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::node:
      return "node";
    case DeviceKind::module:
      return "module";
    case DeviceKind::cpu:
      return "cpu";
    case DeviceKind::dram:
      return "dram";
    case DeviceKind::gpu:
      return "gpu";
    case DeviceKind::gpu_slot:
      return "gpu-slot";
    case DeviceKind::part:
      return "part";
    case DeviceKind::platform:
      return "platform";
    case DeviceKind::other:
      break;
  }
  return "other";
}

}  // namespace jobwatt::recording
