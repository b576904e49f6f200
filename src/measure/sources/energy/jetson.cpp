#include <algorithm>

#include <fmt/format.h>

#include "base/ids.hpp"
#include "base/text.hpp"
#include "measure/sources/common/file_source.hpp"
#include "measure/sources/common/hwmon.hpp"

namespace jobwatt::measure {
namespace {

constexpr Signal rail_signal{.scale = 1e-6, .update_period = 10ms, .limit = 500};

struct Rail {
  std::string label;
  SensorFile millivolts;
  SensorFile milliamperes;
  bool is_in_total = false;
};

/// The module's power as one meter of the node, and each rail as a part of it.
class JetsonSource : public Source {
 public:
  explicit JetsonSource(std::vector<Rail> rails) : rails_(std::move(rails)) {
    add_device({.name = "module", .kind = DeviceKind::node, .preference = 15});
    add_series(power_series("module", rail_signal));
    for (const Rail& rail : rails_) {
      const std::string name = to_identifier(lower_case(rail.label));
      add_device({.name = name, .kind = DeviceKind::part, .within = "module"});
      add_series(power_series(name, rail_signal));
    }
  }

  void read(Sample& sample) override {
    std::optional<std::int64_t> total = 0;
    for (std::size_t index = 0; index < rails_.size(); ++index) {
      const Rail& rail = rails_[index];
      const auto volts = rail.millivolts.number(sample);
      const auto amperes = rail.milliamperes.number(sample);
      const bool is_read = volts && amperes && std::max(*volts, *amperes) < 1'000'000;
      if (is_read) sample.set(index + 1, *volts * *amperes);
      if (rail.is_in_total)
        total = is_read && total ? std::optional(*total + *volts * *amperes) : std::nullopt;
    }
    if (total) sample.set(0, *total);
  }

 private:
  std::vector<Rail> rails_;
};

/// Other boards have this chip too, so only the rails of known modules are taken for a total.
bool choose_total(std::vector<Rail>& rails) {
  const std::vector<std::vector<std::string_view>> totals{
      {"VDD_IN"},                                      // Orin NX and Nano, Xavier NX
      {"POM_5V_IN"},                                   // Nano
      {"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"},    // AGX Orin, whose memory is inside the last
      {"GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"}};  // AGX Xavier
  for (const auto& labels : totals) {
    const auto is_once = [&](std::string_view label) {
      return std::ranges::count(rails, label, &Rail::label) == 1;
    };
    if (!std::ranges::all_of(labels, is_once)) continue;
    for (Rail& rail : rails) rail.is_in_total = std::ranges::count(labels, rail.label) > 0;
    return true;
  }
  return false;
}

Discovery discover_jetson(const SourceContext& context) {
  std::vector<Rail> rails;
  for (const Hwmon& chip : find_hwmons(context, {"ina3221"})) {
    for (const int channel : {1, 2, 3}) {
      const std::string label = chip.text(fmt::format("in{}_label", channel));
      if (label.empty() || label == "NC" || std::ranges::count(rails, label, &Rail::label) > 0)
        continue;
      Rail rail{label, SensorFile(chip.file(fmt::format("in{}_input", channel))),
                SensorFile(chip.file(fmt::format("curr{}_input", channel)))};
      if (!rail.millivolts || !rail.milliamperes) {
        return failed_discovery("read",
                                (rail.milliamperes ? rail.millivolts : rail.milliamperes).path(),
                                hwmon_remedy("jetson", "ina3221", "*_input"));
      }
      rails.push_back(std::move(rail));
    }
  }
  if (rails.empty()) return {.problem = no_hwmon(context, "ina3221")};
  if (!choose_total(rails))
    return {.problem = "the rails of the ina3221 are not those of a known Jetson module"};
  return {.source = std::make_unique<JetsonSource>(std::move(rails))};
}

}  // namespace

extern const SourceType jetson_source{
    .name = "jetson",
    .description = "NVIDIA Jetson module power (INA3221 rails)",
    .discover = discover_jetson,
};

}  // namespace jobwatt::measure
