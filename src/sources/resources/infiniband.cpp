#include <fmt/format.h>

#include "sources/common/file_source.hpp"
#include "sources/discoveries.hpp"

namespace jobwatt {

Discovery discover_infiniband(const SourceContext& context) {
  // The counters count words of four bytes. Those of 32 bits stop when they are full.
  constexpr Signal words{.scale = 4, .update_period = 10ms};
  constexpr std::int64_t full = 0xFFFF'FFFF;
  const fs::path root = context.sysfs / "class/infiniband";
  auto source = std::make_unique<FileSource>();
  for (const std::string& adapter : list_folder(root)) {
    for (const std::string& port : list_folder(root / adapter / "ports")) {
      const fs::path counters = root / adapter / "ports" / port / "counters";
      if (!is_present(counters)) continue;
      const Device device{.name = fmt::format("{}-{}", adapter, port)};
      source->add_file(device, counter_series(device.name, quantity::received, "B", words),
                       counters / "port_rcv_data", full);
      source->add_file(device, counter_series(device.name, quantity::sent, "B", words),
                       counters / "port_xmit_data", full);
    }
  }
  return FileSource::conclude(
      std::move(source), "no port with counters in " + root.native(),
      readable_remedy("infiniband", "infiniband", R"(ACTION!="remove")", "port_*_data"));
}

}  // namespace jobwatt
