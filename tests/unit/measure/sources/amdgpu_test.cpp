#include <sys/inotify.h>

#include <array>
#include <cstring>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "measure/sources/host_facts.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class AmdGpu : public SimulatedNode {
 protected:
  /// Returns the folder of the PCI device, with a slash.
  std::string put_card(int number, const std::string& bus, const std::string& id = "0x740c") {
    const std::string folder = "sys/devices/0000:" + bus + ":00.0";
    link("sys/class/drm/card" + std::to_string(number) + "/device", folder);
    put(folder + "/vendor", "0x1002");
    put(folder + "/device", id);
    return folder + '/';
  }

  struct Layout {
    char revision;
    int power, busy, energy;
  };

  void put_metrics(const std::string& card, std::uint16_t watts, std::uint64_t energy,
                   Layout layout = {3, 22, 16, 24}, char format = 1) {
    std::string bytes(120, '\xFF');
    bytes.replace(0, 4, {120, 0, format, layout.revision});
    const std::uint16_t busy = 88;
    std::memcpy(&bytes[layout.power], &watts, 2);
    std::memcpy(&bytes[layout.busy], &busy, 2);
    std::memcpy(&bytes[layout.energy], &energy, layout.revision == 0 ? 4 : 8);
    root.write(card + "gpu_metrics", bytes);
  }

  std::vector<std::string> meters_of_gpus() const {
    std::vector<std::string> names;
    for (const Gpu& gpu : found.source->catalog().gpus) names.push_back(gpu.device);
    return names;
  }
};

TEST_F(AmdGpu, ReadsEveryKnownVersionOfTheMetrics) {
  const std::string card = put_card(0, "c1");
  for (const Layout layout : std::to_array<Layout>({{0, 34, 28, 36},
                                                    {1, 22, 16, 24},
                                                    {2, 22, 16, 24},
                                                    {3, 22, 16, 24},
                                                    {4, 10, 12, 24},
                                                    {5, 10, 12, 88},
                                                    {6, 10, 12, 16},
                                                    {7, 10, 12, 24},
                                                    {8, 10, 12, 24}})) {
    put_metrics(card, 390, 1255590400, layout);
    ASSERT_TRUE(discover("amdgpu"));
    EXPECT_EQ(
        read(),
        (Readings{{"card0/energy", 1255590400}, {"card0/power", 390}, {"card0/utilisation", 88}}));
    EXPECT_EQ(series("card0/energy").range, layout.revision == 0 ? 1LL << 32 : 0);
  }
  EXPECT_EQ((1255590400 - 1000000000) * series("card0/energy").scale, 3900);
}

TEST_F(AmdGpu, TheDiesOfAnMi250xShareAMeter) {
  put_metrics(put_card(2, "c1"), 390, 1000000000);
  put_metrics(put_card(3, "c6"), 0, 0);
  put_metrics(put_card(0, "c9"), 100, 5);
  put_metrics(put_card(1, "ce"), 0, 0);
  ASSERT_TRUE(discover("amdgpu"));
  EXPECT_THAT(devices(), ElementsAre("card2 gpu", "card0 gpu"));
  EXPECT_THAT(meters_of_gpus(), ElementsAre("card2", "card2", "card0", "card0"));
  EXPECT_EQ(read_host_facts(context).gpus_installed, 2);
}

TEST_F(AmdGpu, AJobThatHoldsOnlyTheSecondDieGetsItsCard) {
  int node = 128;
  for (const std::string bus : {"c1", "c6", "c9"}) {
    const std::string card = put_card(node - 128, bus);
    put_metrics(card, bus == "c6" ? 0 : 90, bus == "c6" ? 0 : 1);
    put(card + "drm/renderD" + std::to_string(node++) + "/dev", "");
  }
  put("dev/dri/renderD129", "");
  ASSERT_TRUE(discover("amdgpu"));
  EXPECT_THAT(devices(), ElementsAre("card0 gpu"));
  EXPECT_EQ(found.source->catalog().gpus.at(0).pci_address, "0000:c6:00.0");
}

TEST_F(AmdGpu, PartitionsAreNumberedAsRocmDoesAndMeteredOnce) {
  put_metrics(put_card(0, "05", "0x74a1"), 500, 1, {5, 10, 12, 88});
  put_metrics(put_card(8, "26", "0x74a1"), 500, 1, {5, 10, 12, 88});
  put("sys/devices/0000:26:00.0/unique_id", "abc");
  link("sys/class/drm/card1/device", "sys/devices/platform/amdgpu_xcp_0");
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  put(nodes + "0/properties", "simd_count 0\nlocation_id 0\ndomain 0");
  put(nodes + "1/properties", "simd_count 608\nlocation_id 9728\ndomain 0");
  put(nodes + "2/properties", "simd_count 608\nlocation_id 9729\ndomain 0");
  put(nodes + "3/properties", "simd_count 1216\nlocation_id 1280\ndomain 0");
  ASSERT_TRUE(discover("amdgpu"));
  EXPECT_THAT(devices(), ElementsAre("card0 gpu", "card8 gpu"));
  EXPECT_THAT(meters_of_gpus(), ElementsAre("card8", "card8", "card0"));
  EXPECT_EQ(found.source->catalog().gpus[0].uuid, "GPU-0000000000000abc");
}

TEST_F(AmdGpu, AnApuIsAModule) {
  put_metrics(put_card(0, "01", "0x74a0"), 500, 1, {5, 10, 12, 88});
  ASSERT_TRUE(discover("amdgpu"));
  EXPECT_THAT(devices(), ElementsAre("card0 module"));
  EXPECT_EQ(device("card0").includes_gpus_of, "");
  EXPECT_THAT(meters_of_gpus(), ElementsAre("card0"));
}

TEST_F(AmdGpu, AnUnknownVersionFallsBackOnHwmon) {
  const std::string card = put_card(0, "c1", "0x75a0");
  put_metrics(card, 390, 1, {9, 10, 12, 24});
  EXPECT_FALSE(discover("amdgpu"));
  EXPECT_THAT(found.problem, HasSubstr("neither its energy nor its power"));

  put(card + "hwmon/hwmon4/power1_average", "");
  put(card + "hwmon/hwmon4/power1_input", "250000000");
  put(card + "gpu_busy_percent", "40");
  ASSERT_TRUE(discover("amdgpu"));
  EXPECT_EQ(read(), (Readings{{"card0/power", 250000000}, {"card0/utilisation", 40}}));
}

TEST_F(AmdGpu, WhatTheMetricsLackIsMissing) {
  const std::string card = put_card(0, "c1");
  put_metrics(card, 390, 1);
  ASSERT_TRUE(discover("amdgpu"));
  put_metrics(card, 390, ~0ULL);
  EXPECT_EQ(read(), (Readings{{"card0/power", 390}, {"card0/utilisation", 88}}));
  EXPECT_THAT(failure(), HasSubstr("holds no energy"));
  for (const std::size_t size : {17, 3, 0}) {
    fs::resize_file(root.path() / card / "gpu_metrics", size);
    EXPECT_THAT(read(), IsEmpty());
    EXPECT_THAT(failure(), HasSubstr("gpu_metrics"));
  }
}

TEST_F(AmdGpu, AJobGetsTheCardOfAnyPartitionThatItMayOpen) {
  for (const int card : {0, 1}) {
    const std::string folder = put_card(8 * card, card == 0 ? "05" : "26", "0x74a1");
    put_metrics(folder, 500, 1, {5, 10, 12, 88});
    put(folder + "drm/renderD" + std::to_string(128 + 8 * card) + "/dev", "");
  }
  // DPX, QPX and CPX.
  for (const int partitions : {2, 4, 8}) {
    fs::remove_all(context.sysfs / "class/kfd");
    fs::remove_all(context.devfs);
    for (int node = 0; node < 2 * partitions; ++node) {
      const int card = node / partitions;
      const int part = node % partitions;
      put(fmt::format("sys/class/kfd/kfd/topology/nodes/{}/properties", node + 1),
          fmt::format("simd_count 152\nlocation_id {}\ndrm_render_minor {}\nunique_id {}",
                      (card == 0 ? 0x500 : 0x2600) + part, 128 + 8 * card + part,
                      0xF000'0000'0000'0000 + node));
    }
    put(fmt::format("dev/dri/renderD{}", 136 + partitions - 1), "");
    ASSERT_TRUE(discover("amdgpu")) << partitions;
    EXPECT_THAT(devices(), ElementsAre("card8 gpu"));
    EXPECT_THAT(meters_of_gpus(), ElementsAre("card8"));
    const std::string id = fmt::format("GPU-f{:015x}", 2 * partitions - 1);
    EXPECT_THAT(select_gpus(found.source->catalog().gpus, {{{"ROCR_VISIBLE_DEVICES", id}}}).devices,
                ElementsAre("card8"));

    put("dev/dri/renderD128", "");
    ASSERT_TRUE(discover("amdgpu"));
    EXPECT_THAT(meters_of_gpus(), ElementsAre("card0", "card8")) << "the first is no key to all";
  }
}

TEST_F(AmdGpu, PowerStandsBesideTheCounterAlsoIfItBeginsAtZero) {
  const std::string card = put_card(0, "c1", "0x73bf");
  put_metrics(card, 0, 7);
  ASSERT_TRUE(discover("amdgpu"));
  put_metrics(card, 36, 8);
  EXPECT_THAT(read(), Contains(Pair("card0/power", 36)));
  EXPECT_FALSE(series("card0/power").zero_when_asleep);
}

TEST_F(AmdGpu, ASleepingCardDrawsNothingAndNoSensorOfItIsRead) {
  const std::string card = put_card(0, "03", "0x7480");
  put_metrics(card, 36, 7);
  put(card + "hwmon/hwmon5/power1_average", "36000000");
  put(card + "gpu_busy_percent", "40");
  put(card + "power/runtime_status", "suspended");
  const Descriptor reads(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  for (const char* file : {"gpu_metrics", "hwmon/hwmon5/power1_average", "gpu_busy_percent"}) {
    ASSERT_GE(inotify_add_watch(reads.get(), (root.path() / card / file).c_str(), IN_ACCESS), 0);
  }

  EXPECT_EQ(read_host_facts(context).gpus_installed, 1);
  ASSERT_TRUE(discover("amdgpu"));
  for (const char* status : {"suspending", "suspended", "resuming"}) {
    put(card + "power/runtime_status", status);
    EXPECT_EQ(read(), (Readings{{"card0/power", 0}, {"card0/utilisation", 0}}));
    EXPECT_EQ(failure() + found.problem, "");
  }
  EXPECT_TRUE(series("card0/power").zero_when_asleep);
  EXPECT_FALSE(await_readable(reads.get(), after(0s)));

  put(card + "power/runtime_status", "active");
  EXPECT_EQ(read(), (Readings{{"card0/power", 36000000}, {"card0/utilisation", 40}}));
  EXPECT_TRUE(await_readable(reads.get(), after(0s)));
}

TEST_F(AmdGpu, ACounterGoesOnAfterASleepThatResetIt) {
  const std::string card = put_card(0, "c1", "0x740f");
  put_metrics(put_card(1, "c6", "0x740f"), 90, 5);
  put_metrics(card, 40, 1000);
  put(card + "power/runtime_status", "active");
  ASSERT_TRUE(discover("amdgpu"));
  EXPECT_EQ(read().at("card0/energy"), 1000);

  put(card + "power/runtime_status", "suspended");
  EXPECT_THAT(read(), AllOf(Contains(Pair("card0/power", 0)), Contains(Pair("card1/power", 90)),
                            testing::Not(Contains(testing::Key("card0/energy")))));
  put(card + "power/runtime_status", "active");
  put_metrics(card, 40, 3);
  EXPECT_EQ(read().at("card0/power"), 40);
  put_metrics(card, 40, 10);
  EXPECT_EQ(read().at("card0/energy"), 1007);
}

TEST_F(AmdGpu, ACardThatFailsWhileAwakeIsNotTakenForAsleep) {
  const std::string card = put_card(0, "c1");
  put_metrics(card, 40, 1000);
  put(card + "power/runtime_status", "active");
  ASSERT_TRUE(discover("amdgpu"));
  root.write(card + "gpu_metrics", "");
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THAT(failure(), HasSubstr("gpu_metrics"));
}

TEST_F(AmdGpu, TheSleepingDiesOfAnMi250xShareAMeter) {
  const std::string first = put_card(0, "c1");
  put(first + "hwmon/hwmon1/power1_average", "");
  put(first + "power/runtime_status", "suspended");
  put(put_card(1, "c6") + "power/runtime_status", "suspended");
  ASSERT_TRUE(discover("amdgpu"));
  EXPECT_THAT(meters_of_gpus(), ElementsAre("card0", "card0"));
}

}  // namespace
}  // namespace jobwatt::measure
