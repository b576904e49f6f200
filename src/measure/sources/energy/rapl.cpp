#include "measure/sources/energy/rapl.hpp"

#include "measure/sources/common/describe.hpp"

namespace jobwatt::measure {

RaplDomain rapl_domain(std::string_view type, std::string_view place, int preference) {
  const std::string suffix = place.empty() ? "" : '-' + std::string(place);
  RaplDomain domain{{.name = std::string(type) + suffix, .preference = preference},
                    most_watts::package};
  if (type == "package") {
    domain.device.kind = DeviceKind::cpu;
  } else if (type == "core" || type == "uncore") {
    domain.device.kind = DeviceKind::part;
    domain.device.within = "package" + suffix;
  } else if (type == "dram") {
    domain.device.kind = DeviceKind::dram;
    domain.most_watts = most_watts::dram;
  } else {
    if (type == "psys") domain.device.kind = DeviceKind::platform;
    domain.most_watts = most_watts::node;
  }
  return domain;
}

}  // namespace jobwatt::measure
