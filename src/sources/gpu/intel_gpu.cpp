#include <fmt/format.h>

#include "sources/common/file_source.hpp"
#include "sources/common/hwmon.hpp"
#include "sources/discoveries.hpp"
#include "sources/gpu/drm.hpp"

namespace jobwatt {
namespace {

std::string intel_card_name(const Hwmon& hwmon, std::size_t position) {
  for (const std::string& node : list_folder(hwmon.folder / "device/drm")) {
    if (number_between(node, "card")) return node;
  }
  return fmt::format("intel{}", position);
}

}  // namespace

Discovery discover_intel_gpu(const SourceContext& context) {
  auto source = std::make_unique<FileSource>();
  std::size_t position = 0;
  // The tiles (i915_gtN) lie inside the device.
  for (const Hwmon& hwmon : find_hwmons(context, {"i915", "xe"})) {
    const Device device{
        .name = intel_card_name(hwmon, position++), .kind = DeviceKind::gpu, .preference = 50};
    const fs::path pci_device = hwmon.folder / "device";
    if (!may_render_on(context, pci_device)) continue;
    source->add_gpu({.vendor = GpuVendor::intel,
                     .device = device.name,
                     .pci_address = pci_address_of(pci_device)});
    // With xe, the first is the card and the second the package on it. Either may be absent.
    fs::path counter = hwmon.file("energy1_input");
    if (!is_present(counter) && hwmon.driver == "xe") counter = hwmon.file("energy2_input");
    source->add_file(device, energy_series(device.name, {1e-6, 10ms, most_watts::gpu}), counter);
  }
  return FileSource::conclude(std::move(source),
                              no_hwmon(context, "i915 or xe GPU that this process may use"),
                              hwmon_remedy("intel-gpu", "i915|xe", "energy*_input"));
}

}  // namespace jobwatt
