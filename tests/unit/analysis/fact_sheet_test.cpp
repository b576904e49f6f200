// Three nodes full of overlapping meters, from their files to their totals: two readings, 10 s
// apart.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "measure/sources/source.hpp"
#include "simulated_node.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::analysis {
namespace {

class Tree : public testing::Test {
 protected:
  void file(const std::string& path, const std::string& first, const std::string& second = "") {
    sys_.write(path, first + '\n');
    if (!second.empty()) later_.emplace_back(path, second + '\n');
  }

  NodeSummary measure(std::initializer_list<std::string_view> names) {
    std::vector<std::tuple<std::string, std::unique_ptr<measure::Source>, measure::Sample>> found;
    for (const std::string_view name : names) {
      const auto type =
          std::ranges::find(measure::source_types(), name, &measure::SourceType::name);
      auto& [label, source, first] = found.emplace_back(
          name, type->discover({.sysfs = sys_.path()}).source, measure::Sample());
      source->read(first);
    }
    for (const auto& [path, content] : later_) sys_.write(path, content);
    for (auto& [name, source, first] : found) {
      measure::Sample second;
      source->read(second);
      const measure::SourceCatalog& catalog = source->catalog();
      for (measure::SeriesIndex i = 0; i < catalog.series.size(); ++i) {
        recording::Device device =
            *std::ranges::find(catalog.devices, catalog.series[i].device, &recording::Device::name);
        device.source = name;
        node_.raw_series(
            device, catalog.series[i],
            [a = first.value(i), b = second.value(i)](double t) { return t < 105 ? a : b; });
      }
    }
    node_.execution(100, 110);
    return node_.analyse(100, 110, 10);
  }

  ScratchFolder sys_;
  SimulatedNode node_;
  std::vector<std::pair<std::string, std::string>> later_;
};

TEST_F(Tree, TwoIntelSockets) {
  const auto zone = [&](const char* id, const char* name, const char* range, const char* first,
                        const char* second) {
    const std::string folder = fmt::format("class/powercap/intel-rapl{}/", id);
    file(folder + "name", name);
    file(folder + "max_energy_range_uj", range);
    file(folder + "energy_uj", first, second);
  };
  zone(":0", "package-0", "262143328850", "262000000000", "1856671150");
  zone(":0:0", "core", "262143328850", "40000000000", "41500000000");
  zone(":0:1", "dram", "65712999613", "65612999613", "100000000");
  zone(":1", "psys", "4294967295000000", "60293987000000", "60299187000000");
  zone(":2", "package-1", "262143328850", "90000000000", "91800000000");
  zone(":2:0", "dram", "65712999613", "7000000000", "7150000000");
  zone("-mmio:0", "package-0", "262143328850", "262000000000", "1856671150");
  const NodeSummary node = measure({"powercap"});
  EXPECT_NEAR(node.energy.joules, 4150, 1e-6);
  EXPECT_NEAR(node.split.dram.joules, 350, 1e-6);
  EXPECT_EQ(node.energy.covers, covers_cpu | covers_dram);
  EXPECT_THAT(node.warnings, testing::IsEmpty());
}

TEST_F(Tree, GraceHopper) {
  int number = 0;
  for (const auto& [scope, watts] :
       {std::pair{"Module", 560}, {"Grace", 110}, {"CPU", 80}, {"SysIO", 2}}) {
    const std::string folder = fmt::format("class/hwmon/hwmon{}/device/", ++number);
    file(folder + "name", "power_meter");
    file(folder + "power1_average_interval", "50");
    file(folder + "power1_oem_info", fmt::format("{} Power Socket 0", scope));
    file(folder + "power1_average", fmt::format("{}000000", watts));
  }
  node_.gpu("nvidia0", 410, true);
  const NodeSummary node = measure({"grace"});
  EXPECT_NEAR(node.energy.joules, 5600, 1e-6);
  EXPECT_NEAR(node.split.cpu.joules, 1100, 1e-6);
  EXPECT_NEAR(node.split.gpu.joules, 4100, 1e-6);
  EXPECT_NEAR(node.split.other.joules, 400, 1e-6);
}

TEST_F(Tree, CrayWithFourCards) {
  const std::string folder = "cray/pm_counters/";
  const auto counter = [&](const std::string& name, std::int64_t first, std::int64_t gain) {
    file(folder + name, fmt::format("{} J 7810213855886 us", first),
         fmt::format("{} J 7810223855886 us", first + gain));
  };
  counter("energy", 12044825101, 20000);
  counter("cpu_energy", 901000000, 1200);
  counter("memory_energy", 700000000, 800);
  counter("capped_energy", 12752953, 5);
  for (int card = 0; card < 4; ++card)
    counter(fmt::format("accel{}_energy", card), 2869283299, 4000);
  file(folder + "power", "2000 W 7810213855886 us");
  file(folder + "freshness", "60043284", "60043384");
  file(folder + "raw_scan_hz", "10");
  file(folder + "startup", "1778580757634187");
  node_.gpu("card0", 390, true);
  const NodeSummary node = measure({"cray"});
  EXPECT_NEAR(node.energy.joules, 20000, 1e-6);
  EXPECT_NEAR(node.share.joules, 20000, 1e-6);
  EXPECT_NEAR(node.split.gpu.joules, 16000, 1e-6);
  EXPECT_NEAR(node.split.other.joules, 2000, 1e-6);
  EXPECT_EQ(node.energy.covers, covers_node);
}

}  // namespace
}  // namespace jobwatt::analysis
