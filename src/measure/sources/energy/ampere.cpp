#include <fmt/format.h>

#include "measure/sources/common/file_source.hpp"
#include "measure/sources/common/hwmon.hpp"

namespace jobwatt::measure {
namespace {

Discovery discover_ampere(const SourceContext& context) {
  constexpr Signal signal{.scale = 1e-6, .update_period = 100ms, .limit = most_watts::package};
  auto source = std::make_unique<FileSource>();
  int socket = 0;
  for (const Hwmon& chip : find_hwmons(context, {"apm_xgene"})) {
    // The cores and the rest of the chip have a supply each, and together are the package.
    for (const auto& [name, file] :
         {std::pair("cores", "power1_input"), std::pair("io", "power2_input")}) {
      const Device device{
          .name = fmt::format("{}-{}", name, socket), .kind = DeviceKind::cpu, .preference = 40};
      source->add_file(device, power_series(device.name, signal), chip.file(file));
    }
    ++socket;
  }
  return FileSource::conclude(std::move(source), no_hwmon(context, "apm_xgene"),
                              hwmon_remedy("ampere", "apm_xgene", "power*_input"));
}

}  // namespace

extern const SourceType ampere_source{
    .name = "ampere",
    .description = "Ampere Altra and AmpereOne socket power",
    .discover = discover_ampere,
};

}  // namespace jobwatt::measure
