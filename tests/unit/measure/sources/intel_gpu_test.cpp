#include <thread>

#include <fmt/format.h>

#include "base/text.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class IntelGpu : public SimulatedNode {
 protected:
  /// Returns the folder of the PCI device, with a slash. Its hwmon has the card's number.
  std::string put_card(int number, const std::string& address, const std::string& driver) {
    const std::string folder = "sys/devices/0000:" + address;
    put(folder + "/vendor", "0x8086");
    put(fmt::format("{}/drm/card{}/dev", folder, number), "");
    link(fmt::format("sys/class/drm/card{}/device", number), folder);
    if (!driver.empty()) {
      link(fmt::format("sys/class/hwmon/hwmon{}/device", number), folder);
      put(put_hwmon(number, driver) + "energy1_input", "1");
    }
    return folder + '/';
  }

  void put_counts(std::int64_t card, std::int64_t package) {
    put("sys/class/hwmon/hwmon0/energy1_input", std::to_string(card));
    put("sys/class/hwmon/hwmon0/energy2_input", std::to_string(package));
  }

  std::int64_t count_after(std::int64_t card, std::int64_t package) {
    put_counts(card, package);
    return read().at("card0/energy");
  }

  /// The chosen devices, and a question mark for each doubt.
  std::string choose(const std::string& mask, Environment more = {}) const {
    more.variables["ZE_AFFINITY_MASK"] = mask;
    const GpuSelection selection = select_gpus(found.source->catalog().gpus, gpu_variables(more));
    return join(selection.devices, " ") + std::string(selection.warnings.size(), '?');
  }
};

TEST_F(IntelGpu, ThePackageServesWhereTheCardsCounterStandsStill) {
  put_card(0, "03:00.0", "xe");
  for (const std::int64_t card : {0, 777}) {
    put_counts(card, 5000);
    ASSERT_TRUE(discover("intel-gpu"));
    const std::int64_t first = count_after(card, 5000);
    EXPECT_EQ(count_after(card, 5150) - first, 150);
    EXPECT_EQ(count_after(card, 5300) - first, 300);
  }
}

TEST_F(IntelGpu, TheCardsCounterServesWhereItMoves) {
  put_card(0, "03:00.0", "xe");
  put_counts(1000, 5000);
  ASSERT_TRUE(discover("intel-gpu"));
  EXPECT_EQ(count_after(1000, 5000), 1000);
  EXPECT_EQ(count_after(1000, 5100), 1100) << "it has not been refreshed yet";
  EXPECT_EQ(count_after(1400, 5200), 1400);
  EXPECT_EQ(count_after(1600, 9999), 1600);
}

TEST_F(IntelGpu, ASleepIsZeroWattsAndItsFalseWrapIsNoEnergy) {
  const std::string status = put_card(0, "03:00.0", "i915") + "power/runtime_status";
  put(status, "active");
  ASSERT_TRUE(discover("intel-gpu"));
  EXPECT_TRUE(series("card0/power").zero_when_asleep);
  const Instant start = BootClock::now();
  count_after(1'000'000, 0);
  std::this_thread::sleep_for(20ms);
  put_counts(2'000'000, 0);
  const std::int64_t microwatts = read().at("card0/power");
  EXPECT_LE(microwatts, 50'000'000);
  EXPECT_GE(microwatts, 1e6 / to_seconds(BootClock::now() - start));

  put(status, "suspended");
  put("sys/class/hwmon/hwmon0/energy1_input", "not to be read");
  EXPECT_EQ(read(), (Readings{{"card0/power", 0}}));
  EXPECT_EQ(failure(), "");
  put(status, "active");
  put_counts(262'000'000'000, 0);
  EXPECT_EQ(read(), (Readings{{"card0/power", 0}}));
  EXPECT_EQ(count_after(262'000'000'500, 0), 2'000'500);
}

TEST_F(IntelGpu, ACardThatIsKeptAwakeHasOnlyItsCounter) {
  const std::string card = put_card(0, "03:00.0", "i915");
  put(card + "power/runtime_status", "active");
  put(card + "power/control", "on");
  ASSERT_TRUE(discover("intel-gpu"));
  EXPECT_EQ(found.source->catalog().series.size(), 1);
}

TEST_F(IntelGpu, TheMaskNumbersTilesUnlessTheHierarchyIsComposite) {
  put_card(0, "18:00.0", "i915");
  put_card(1, "42:00.0", "xe");
  put_card(2, "6c:00.0", "i915");
  for (const int tile : {0, 1}) {
    put(fmt::format("sys/devices/0000:18:00.0/drm/card0/gt/gt{}/id", tile), "");
    put(fmt::format("sys/devices/0000:42:00.0/tile{0}/gt{0}/id", tile), "");
    put(fmt::format("sys/devices/0000:6c:00.0/hwmon/hwmon1{}/name", tile),
        fmt::format("i915_gt{}", tile));
  }
  ASSERT_TRUE(discover("intel-gpu"));
  const auto hierarchy = [](const char* mode) {
    return Environment{{{"ZE_FLAT_DEVICE_HIERARCHY", mode}}};
  };
  for (const Environment& flat : {Environment(), hierarchy("FLAT"), hierarchy("COMBINED")}) {
    EXPECT_EQ(choose("1", flat), "card0");
    EXPECT_EQ(choose("2,3", flat), "card1");
    EXPECT_EQ(choose("6,5", flat), "card2?");
    EXPECT_EQ(choose("default", flat), "card0 card1 card2");
    EXPECT_EQ(choose("-1", flat), "");
  }
  EXPECT_EQ(choose("1.0,4", hierarchy("FLAT")), "card2?");
  EXPECT_EQ(choose("1", hierarchy("COMPOSITE")), "card1");
  EXPECT_EQ(choose("0.2,2.1,3", hierarchy("COMPOSITE")), "card2??");
  EXPECT_EQ(choose("1.0"), "card1?") << "only old runtimes can run such a job";
}

TEST_F(IntelGpu, AMediaEngineIsNoTileAndIntegratedGraphicsComeLast) {
  put_card(0, "00:02.0", "");
  const std::string card = put_card(1, "03:00.0", "xe");
  put(card + "tile0/gt0/id", "");
  put(card + "tile0/gt1/id", "");
  ASSERT_TRUE(discover("intel-gpu"));
  EXPECT_EQ(choose(""), "card1");
  EXPECT_EQ(choose("0"), "card1");
  EXPECT_EQ(choose("1"), "");
  EXPECT_EQ(choose("1", {{{"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"}}}), "card1");
}

}  // namespace
}  // namespace jobwatt::measure
