#include <algorithm>

#include "base/text.hpp"
#include "measure/sources/resources/traffic_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

class NetworkSource final : public TrafficSource {
 public:
  explicit NetworkSource(const SourceContext& context)
      : TrafficSource(context.procfs / "net/dev", quantity::received, quantity::sent, 1),
        interfaces_(context.sysfs / "class/net"),
        has_hardware_(std::ranges::any_of(
            list_folder(interfaces_), [&](const std::string& name) { return is_hardware(name); })) {
  }

 private:
  bool is_hardware(std::string_view name) const {
    return is_present(interfaces_ / name / "device");
  }

  /// Azure's and virtio's failover devices take in the traffic of the hardware below them.
  bool is_inside_hardware(std::string_view name) const {
    return is_present(interfaces_ / name / "master/device");
  }

  /// A bond, bridge, VLAN or port of a built-in switch repeats the interfaces below it.
  bool repeats_others(std::string_view name) const {
    constexpr std::string_view link = "lower_";
    return std::ranges::any_of(list_folder(interfaces_ / name), [&](std::string_view entry) {
      if (!entry.starts_with(link)) return false;
      return !is_hardware(name) || !is_inside_hardware(entry.substr(link.size()));
    });
  }

  /// A switchdev's representor, such as "pf0vf2" or "c1pf0", mirrors another function's traffic.
  bool is_representor(std::string_view name) const {
    return contains(read_trimmed(interfaces_ / name / "phys_port_name").value_or(""), "pf");
  }

  /// A container sees no hardware, so its virtual interfaces count.
  bool is_counted(std::string_view name) const override {
    if (has_hardware_ ? !is_hardware(name) : name == "lo") return false;
    return !is_inside_hardware(name) && !repeats_others(name) && !is_representor(name);
  }

  std::optional<Row> parse(std::string_view line) const override {
    const auto colon = line.rfind(':');
    if (colon == std::string_view::npos) return std::nullopt;
    return pick(trim(line.substr(0, colon)), line.substr(colon + 1), 0, 8);
  }

  fs::path interfaces_;
  bool has_hardware_;
};

Discovery discover_network(const SourceContext& context) {
  return HostSource::try_out(std::make_unique<NetworkSource>(context));
}

}  // namespace

extern const SourceType network_source{
    .name = "network",
    .description = "Network traffic of the node",
    .discover = discover_network,
    .pace = Pace::resource,
    .can_block = false,
};

}  // namespace jobwatt::measure
