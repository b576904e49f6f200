#include <fmt/format.h>

#include "measure/sources/common/file_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

/// An iWARP port or a virtual function has no agent that keeps the counters. Older kernels then
/// show "N/A (no PMA)", and newer ones fail the read.
bool lacks_counter(const fs::path& path) {
  const SensorFile file(path);
  if (!file) return errno == ENOENT;
  Sample ignored;
  return !file.number(ignored);
}

Discovery discover_infiniband(const SourceContext& context) {
  // The counters count words of four bytes. Those of 32 bits stop when they are full.
  constexpr Signal words{.scale = 4, .update_period = 10ms};
  constexpr std::int64_t full = 0xFFFF'FFFF;
  const fs::path root = context.sysfs / "class/infiniband";
  auto source = std::make_unique<FileSource>();
  for (const std::string& adapter : list_folder(root)) {
    for (const std::string& port : list_folder(root / adapter / "ports")) {
      const fs::path counters = root / adapter / "ports" / port / "counters";
      const Device device{.name = fmt::format("{}-{}", adapter, port)};
      const auto add = [&](std::string_view quantity, const fs::path& file) {
        if (lacks_counter(file)) return;
        source->add_file(device, counter_series(device.name, quantity, "B", words), file, full);
      };
      add(quantity::received, counters / "port_rcv_data");
      add(quantity::sent, counters / "port_xmit_data");
    }
  }
  return FileSource::conclude(
      std::move(source), "no port with counters in " + root.native(),
      readable_remedy("infiniband", "infiniband", R"(ACTION!="remove")", "port_*_data"));
}

}  // namespace

extern const SourceType infiniband_source{
    .name = "infiniband",
    .description = "InfiniBand traffic of each port",
    .discover = discover_infiniband,
    .pace = Pace::resource,
};

}  // namespace jobwatt::measure
