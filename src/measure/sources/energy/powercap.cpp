#include <algorithm>

#include "base/ids.hpp"
#include "base/text.hpp"
#include "measure/sources/common/file_source.hpp"
#include "measure/sources/energy/rapl.hpp"
#include "measure/sources/host_facts.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

constexpr std::int64_t zen_range_uj = 65'532'610'987;

struct Zone {
  std::string type;
  std::string place;
};

/// Only the `name` files tell what a zone is: the numbers in `entry` are in order of registration.
Zone identify_zone(const fs::path& root, const std::string& entry) {
  const auto name_of = [&](const std::string& zone) {
    const std::string name = to_identifier(read_trimmed(root / zone / "name").value_or(zone));
    const auto dash = name.find('-');
    return Zone{name.substr(0, dash), dash == std::string::npos ? "" : name.substr(dash + 1)};
  };
  Zone zone = name_of(entry);
  if (std::ranges::count(entry, ':') > 1) {
    zone.place = name_of(entry.substr(0, entry.rfind(':'))).place;
  }
  return zone;
}

void add_zone(FileSource& source, const SourceContext& context, const fs::path& folder) {
  Zone zone = identify_zone(folder.parent_path(), folder.filename());
  const std::int64_t range = read_integer(folder / "max_energy_range_uj").value_or(0);
  // AMD has one counter per socket, which some kernels show once for each die.
  if (contains(zone.place, "-die-") && (range == zen_range_uj || has_amd_cpu(context))) {
    zone.place.resize(zone.place.find('-'));
  }
  const auto [device, watts] = rapl_domain(zone.type, zone.place, 50);
  if (source.has_device(device.name) || source.has_device(device.name + "-die-0")) return;
  source.add_file(device, energy_series(device.name, {1e-6, rapl_update_period, watts, range}),
                  folder / "energy_uj");
}

Discovery discover_powercap(const SourceContext& context) {
  const fs::path root = context.sysfs / "class/powercap";
  const std::vector<std::string> entries = list_folder(root);
  auto source = std::make_unique<FileSource>();
  // MMIO zones repeat the others, so they come last and only fill gaps.
  for (const std::string_view prefix : {"intel-rapl:", "intel-rapl-mmio:"}) {
    for (const std::string& entry : entries) {
      if (entry.starts_with(prefix)) add_zone(*source, context, root / entry);
    }
  }
  return FileSource::conclude(
      std::move(source), "no RAPL zone in " + root.native(),
      udev_remedy("powercap", "powercap",
                  R"(TEST=="energy_uj", RUN+="/bin/chmod a+r /sys%p/energy_uj")"));
}

}  // namespace

extern const SourceType powercap_source{
    .name = "powercap",
    .description = "CPU and DRAM energy (RAPL files)",
    .discover = discover_powercap,
    .can_block = false,
    .is_published = true,
};

}  // namespace jobwatt::measure
