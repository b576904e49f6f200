#include <algorithm>

#include "base/text.hpp"
#include "sources/discoveries.hpp"
#include "sources/resources/traffic_source.hpp"

namespace jobwatt {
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

  /// Bonds, bridges and VLANs repeat the hardware's traffic, but a container sees nothing else.
  bool is_counted(std::string_view name) const override {
    return has_hardware_ ? is_hardware(name) : name != "lo";
  }

  [[gnu::hot]] std::optional<Row> parse(std::string_view line) const override {
    const auto colon = line.rfind(':');
    if (colon == std::string_view::npos) return std::nullopt;
    return pick(trim(line.substr(0, colon)), line.substr(colon + 1), 0, 8);
  }

  fs::path interfaces_;
  bool has_hardware_;
};

}  // namespace

Discovery discover_network(const SourceContext& context) {
  return HostSource::try_out(std::make_unique<NetworkSource>(context));
}

}  // namespace jobwatt
