#include "recording/series.hpp"

#include <array>

namespace jobwatt::recording {

std::string_view to_string(DeviceKind kind) {
  // In the order of the enum.
  constexpr std::array names{"other", "node",     "module", "cpu",     "dram",
                             "gpu",   "gpu-slot", "part",   "platform"};
  const auto index = static_cast<std::size_t>(kind);
  return names[index < names.size() ? index : 0];
}

}  // namespace jobwatt::recording
