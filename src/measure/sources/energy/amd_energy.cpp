#include <algorithm>

#include <fmt/format.h>

#include "measure/sources/common/file_source.hpp"
#include "measure/sources/common/hwmon.hpp"
#include "measure/sources/energy/rapl.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

Discovery discover_amd_energy(const SourceContext& context) {
  constexpr int preference = 40;
  auto source = std::make_unique<FileSource>();
  // zenergy is amd_energy made readable for everyone. Both may be loaded.
  std::vector<Hwmon> hwmons = find_hwmons(context, {"zenergy"});
  std::ranges::move(find_hwmons(context, {"amd_energy"}), std::back_inserter(hwmons));
  for (const Hwmon& hwmon : hwmons) {
    const fs::path folder = hwmon.file("energy1_label").parent_path();
    for (const std::string& name : list_folder(folder)) {
      const auto channel = number_between(name, "energy", "_label");
      if (!channel) continue;
      // The other channels are single cores.
      const auto socket = number_between(read_trimmed(folder / name).value_or(""), "Esocket");
      if (!socket) continue;
      const auto [device, watts] = rapl_domain("package", std::to_string(*socket), preference);
      if (source->has_device(device.name)) continue;
      source->add_file(device, energy_series(device.name, {1e-6, rapl_update_period, watts}),
                       folder / fmt::format("energy{}_input", *channel));
    }
  }
  return FileSource::conclude(std::move(source), no_hwmon(context, "amd_energy or zenergy socket"),
                              hwmon_remedy("amd-energy", "amd_energy", "energy*_input"));
}

}  // namespace

extern const SourceType amd_energy_source{
    .name = "amd-energy",
    .description = "AMD socket energy (amd_energy, zenergy)",
    .discover = discover_amd_energy,
    .can_block = false,
    .is_published = true,
};

}  // namespace jobwatt::measure
