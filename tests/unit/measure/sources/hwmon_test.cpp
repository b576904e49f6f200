#include <array>
#include <cstring>

#include "simulated_kernel.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class HwmonSources : public SimulatedNode {
 protected:
  void put_meter(int number, const std::string& label, std::int64_t microwatts) {
    const std::string folder = put_hwmon(number, "power_meter", "device/");
    put(folder + "power1_oem_info", label);
    put(folder + "power1_average", std::to_string(microwatts));
    put(folder + "power1_average_interval", "50");
  }
};

TEST_F(HwmonSources, GraceHopperNestsItsMeters) {
  put_meter(1, "Module Power Socket 0", 560000000);
  put_meter(2, "Grace Power Socket 0", 110000000);
  put_meter(3, "CPU Power Socket 0", 80000000);
  put_meter(4, "SysIO Power Socket 0", 2000000);
  EXPECT_FALSE(discover("acpi-meter"));
  ASSERT_TRUE(discover("grace"));
  EXPECT_THAT(devices(), ElementsAre("module-0 module", "grace-0 cpu in module-0",
                                     "cpu-0 part in grace-0", "sysio-0 part in grace-0"));
  EXPECT_EQ(device("module-0").includes_gpus_of, "nvml");
  EXPECT_TRUE(device("module-0").includes_dram && device("grace-0").includes_dram);
  EXPECT_EQ(read(), (Readings{{"module-0/power", 560000000},
                              {"grace-0/power", 110000000},
                              {"cpu-0/power", 80000000},
                              {"sysio-0/power", 2000000}}));
  EXPECT_EQ(series("module-0/power").scale, 1e-6);
  EXPECT_EQ(series("module-0/power").update_period, 50ms);
}

TEST_F(HwmonSources, GraceWithoutAGpuHasNoModule) {
  put_meter(1, "Grace Power Socket 1", 110000000);
  ASSERT_TRUE(discover("grace"));
  EXPECT_THAT(devices(), ElementsAre("grace-1 cpu"));
}

TEST_F(HwmonSources, OneAcpiMeterIsTheNodeAndTwoAreUnknown) {
  put_meter(0, "Intel(R) Node Manager", 310000000);
  EXPECT_FALSE(discover("grace"));
  ASSERT_TRUE(discover("acpi-meter"));
  EXPECT_THAT(devices(), ElementsAre("node node"));
  EXPECT_EQ(read(), (Readings{{"node/power", 310000000}}));

  put_meter(1, "", 200000000);
  ASSERT_TRUE(discover("acpi-meter"));
  EXPECT_THAT(devices(), ElementsAre("meter-0 other", "meter-1 other"));
  EXPECT_THAT(found.problem, HasSubstr("none is counted"));
}

TEST_F(HwmonSources, ANodeAtZeroWattsIsNotMeasured) {
  put_meter(0, "", 0);
  ASSERT_TRUE(discover("acpi-meter"));
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THAT(failure(), HasSubstr("not measuring"));
}

TEST_F(HwmonSources, AmdEnergyTakesSocketsAndNoCores) {
  put(put_hwmon(0, "k10temp") + "energy1_input", "9");
  const std::string folder = put_hwmon(3, "amd_energy");
  int channel = 0;
  for (const char* label : {"Ecore000", "Ecore001", "Esocket0", "Esocket1"}) {
    const std::string stem = folder + "energy" + std::to_string(++channel);
    put(stem + "_label", label);
    put(stem + "_input", std::to_string(channel * 1000));
  }
  ASSERT_TRUE(discover("amd-energy"));
  EXPECT_EQ(read(), (Readings{{"package-0/energy", 3000}, {"package-1/energy", 4000}}));
  EXPECT_EQ(device("package-1").preference, 40);

  ASSERT_TRUE(discover_barred_from(folder + "energy4_input", "amd-energy"));
  EXPECT_THAT(found.remedy, HasSubstr(R"(ATTR{name}=="amd_energy")"));
}

TEST_F(HwmonSources, IntelGpusAreReadAtDeviceLevel) {
  link("sys/class/hwmon/hwmon1/device", "sys/devices/0000:9a:00.0");
  put("sys/devices/0000:9a:00.0/drm/card2/dev", "226:2");
  put(put_hwmon(1, "i915") + "energy1_input", "500");
  put(put_hwmon(2, "i915_gt0") + "energy1_input", "200");
  link("sys/class/hwmon/hwmon3/device", "sys/devices/0000:3a:00.0");
  put("sys/devices/0000:3a:00.0/drm/card1/dev", "226:1");
  put(put_hwmon(3, "xe") + "energy2_input", "70");
  ASSERT_TRUE(discover("intel-gpu"));
  EXPECT_EQ(read(), (Readings{{"card1/energy", 70}, {"card2/energy", 500}}));
  EXPECT_EQ(found.source->catalog().gpus.at(0).pci_address, "0000:3a:00.0");

  put("sys/class/hwmon/hwmon3/energy1_input", "90");
  ASSERT_TRUE(discover("intel-gpu"));
  EXPECT_EQ(read().at("card1/energy"), 90);
}

TEST_F(HwmonSources, HsmpPrefersHwmon) {
  put(put_hwmon(4, "amd_hsmp_hwmon") + "power1_input", "181000000");
  put("dev/hsmp", "");
  ASSERT_TRUE(discover("hsmp"));
  EXPECT_EQ(read(), (Readings{{"package-0/power", 181000000}}));
  EXPECT_EQ(series("package-0/power").scale, 1e-6);
}

TEST_F(HwmonSources, HsmpAsksTheMailboxForEachSocket) {
  put("dev/hsmp", "");
  SimulatedKernel kernel;
  int outcome = 0;
  kernel.ioctl_driver = [&](int /*fd*/, unsigned long request, void* message) {
    EXPECT_EQ(request, 0xC02CF800);
    std::array<std::uint16_t, 22> halves{};
    std::memcpy(halves.data(), message, sizeof halves);
    // Message 4, with no argument and one word of response.
    EXPECT_THAT(std::vector(halves.begin(), halves.begin() + 4), ElementsAre(4, 0, 0, 1));
    const std::uint32_t milliwatts = 150'000 + halves[20];
    std::memcpy(static_cast<char*>(message) + 8, &milliwatts, sizeof milliwatts);
    return halves[20] < 2 ? outcome : ENODEV;
  };
  ASSERT_TRUE(discover("hsmp"));
  EXPECT_EQ(read(), (Readings{{"package-0/power", 150'000}, {"package-1/power", 150'001}}));
  EXPECT_EQ(series("package-1/power").scale, 1e-3);

  outcome = ETIMEDOUT;
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THAT(failure(), HasSubstr("timed out"));
  EXPECT_FALSE(discover_barred_from("dev/hsmp", "hsmp"));
  EXPECT_TRUE(found.denied);
}

TEST_F(HwmonSources, AnAcpiMeterTellsItsWindow) {
  put_meter(0, "HP", 182000000);
  for (const auto& [text, window] :
       std::map<std::string, Nanos>{{"300000", 300s}, {"50", 50ms}, {"4294967295", 0s}, {"", 0s}}) {
    put("sys/class/hwmon/hwmon0/device/power1_average_interval", text);
    ASSERT_TRUE(discover("acpi-meter"));
    EXPECT_EQ(series("node/power").window, window) << text;
  }
}

TEST_F(HwmonSources, ZenergyIsReadOnceAlsoBesideAmdEnergy) {
  for (const auto& [number, driver] : {std::pair(2, "zenergy"), std::pair(1, "amd_energy")}) {
    const std::string folder = put_hwmon(number, driver);
    put(folder + "energy1_label", "Ecore000");
    put(folder + "energy1_input", "5");
    put(folder + "energy9_label", "Esocket0");
    put(folder + "energy9_input", "9000");
    ASSERT_TRUE(discover("amd-energy"));
    EXPECT_EQ(read(), (Readings{{"package-0/energy", 9000}}));
    EXPECT_EQ(found.source->catalog().series.size(), 1);
  }
  ASSERT_TRUE(discover_barred_from("sys/class/hwmon/hwmon1/energy9_input", "amd-energy"));
  EXPECT_EQ(found.problem, "");
}

}  // namespace
}  // namespace jobwatt::measure
