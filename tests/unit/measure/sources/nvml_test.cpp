#include <cstdlib>

#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): the tests have one thread
class Nvml : public SimulatedNode {
 protected:
  void SetUp() override {
#ifndef JOBWATT_HAS_NVML_STAND_IN
    GTEST_SKIP() << "built without nvml.h";
#endif
    setenv("JOBWATT_NVML_STAND_IN", (root.path() / "nvml").c_str(), 1);
    put_gpu("a", "2");
    put_gpu("b", "0");
  }
  void TearDown() override { unsetenv("JOBWATT_NVML_STAND_IN"); }
  // NOLINTEND(concurrency-mt-unsafe)

  void put_gpu(const std::string& name, const std::string& minor) {
    const std::map<std::string, std::string> files{
        {"uuid", "GPU-" + name}, {"name", "NVIDIA H100"},     {"minor", minor},
        {"energy", "900000000"}, {"pci", "00000000:3B:00.0"}, {"power", "410000"},
        {"utilisation", "97"},   {"memory", "5000000000"},    {"sm_clock", "1980"},
        {"temperature", "61"},   {"memory_clock", "2619"}};
    for (const auto& [file, content] : files) put(fs::path("nvml") / name / file, content);
  }
};

TEST_F(Nvml, NamesGpusByMinorNumberInNvmlOrder) {
  put("nvml/a/mig", "MIG-x\nMIG-y");
  ASSERT_TRUE(discover("nvml"));
  EXPECT_THAT(devices(), ElementsAre("nvidia2 gpu", "nvidia0 gpu"));
  const Gpu& gpu = found.source->catalog().gpus.at(0);
  EXPECT_THAT((std::vector{gpu.device, gpu.uuid, gpu.pci_address, gpu.model}),
              ElementsAre("nvidia2", "GPU-a", "0000:3b:00.0", "NVIDIA H100"));
  EXPECT_THAT(gpu.instance_uuids, ElementsAre("MIG-x", "MIG-y"));

  put("nvml/a/energy", "904100000");
  EXPECT_EQ(read(), (Readings{{"nvidia2/energy", 904100000},
                              {"nvidia2/power", 410000},
                              {"nvidia0/energy", 900000000},
                              {"nvidia0/power", 410000}}));
  EXPECT_EQ(series("nvidia2/energy").scale, 1e-3);
  EXPECT_EQ(series("nvidia2/power").scale, 1e-3);
}

TEST_F(Nvml, ReadsUsage) {
  fs::remove_all(root.path() / "nvml/b");
  ASSERT_TRUE(discover("nvml-usage"));
  EXPECT_EQ(read(), (Readings{{"nvidia2/utilisation", 97},
                              {"nvidia2/memory", 5000000000},
                              {"nvidia2/frequency", 1980},
                              {"nvidia2/memory-frequency", 2619},
                              {"nvidia2/temperature", 61}}));
  put("nvml/a/utilisation", "0");
  EXPECT_EQ(read().at("nvidia2/utilisation"), 0);
}

TEST_F(Nvml, AnUnsupportedFieldDisablesOnlyItself) {
  fs::remove(root.path() / "nvml/a/energy");
  ASSERT_TRUE(discover("nvml"));
  EXPECT_EQ(found.source->catalog().series.size(), 3);
  EXPECT_EQ(read().size(), 3);
  EXPECT_EQ(failure() + found.problem, "");
}

TEST_F(Nvml, ASpuriousAnswerIsOneMissingReading) {
  ASSERT_TRUE(discover("nvml"));
  for (const char* answer : {"error 3", "error 15", "0"}) {
    put("nvml/a/energy", answer);
    EXPECT_EQ(read().size(), 3);
    EXPECT_THAT(failure(), HasSubstr("the energy of nvidia2"));
  }
  put("nvml/a/energy", "5");
  EXPECT_EQ(read().at("nvidia2/energy"), 5);
}

TEST_F(Nvml, LeavesOutGpusThatItMayNotOpen) {
  put("nvml/a/handle", "error 4");
  ASSERT_TRUE(discover("nvml"));
  EXPECT_THAT(devices(), ElementsAre("nvidia0 gpu"));
  put("nvml/b/device", root.path() / "dev/nvidia0");
  EXPECT_FALSE(discover("nvml"));
  EXPECT_THAT(found.problem, HasSubstr("no GPU"));
}

TEST_F(Nvml, SaysWhyItCannotStart) {
  put("nvml/init", "error 9");
  EXPECT_FALSE(discover("nvml"));
  EXPECT_THAT(found.problem, HasSubstr("driver not loaded"));
  EXPECT_FALSE(found.denied);
  put("nvml/init", "error 4");
  EXPECT_FALSE(discover("nvml"));
  EXPECT_TRUE(found.denied);
}

TEST_F(Nvml, MemoryLeavesOutWhatTheDriverKeepsIfTheDriverCanTell) {
  put("nvml/a/reserved", "500000000");
  put("nvml/b/reserved", "error 13");
  ASSERT_TRUE(discover("nvml-usage"));
  EXPECT_THAT(read(), AllOf(Contains(Pair("nvidia2/memory", 5000000000)),
                            Contains(Pair("nvidia0/memory", 5000000000))));
}

TEST_F(Nvml, PowerIsAMeanFromAmpereOnExceptOnGa100) {
  for (const auto& [capability, window] : std::map<std::string, Nanos>{
           {"7 0", 0s}, {"7 5", 0s}, {"8 0", 0s}, {"8 6", 1s}, {"9 0", 1s}, {"error 13", 0s}}) {
    put("nvml/a/capability", capability);
    ASSERT_TRUE(discover("nvml"));
    EXPECT_EQ(series("nvidia2/power").window, window) << capability;
    EXPECT_EQ(series("nvidia2/energy").window, 0s);
  }
}

class SleepingNvidia : public Nvml {
 protected:
  void SetUp() override {
    Nvml::SetUp();
    put_gpu("a", "0");
    put_gpu("b", "1");
    put("nvml/b/pci", "00000000:C1:00.0");
  }

  void put_status(const std::string& first, const std::string& second) {
    for (const auto& [address, status] :
         {std::pair("0000:3b:00.0", first), std::pair("0000:c1:00.0", second)}) {
      put(fs::path("proc/driver/nvidia/gpus") / address / "information", "");
      put(fs::path("sys/bus/pci/devices") / address / "power/runtime_status", status);
    }
  }
};

TEST_F(SleepingNvidia, NvmlIsNotStartedUntilAGpuWakes) {
  put_status("suspended", "suspended");
  put("nvml/init", "error 999");
  ASSERT_TRUE(discover("nvml"));
  EXPECT_EQ(read(), (Readings{{"nvidia0/power", 0}, {"nvidia1/power", 0}}));
  EXPECT_EQ(failure() + found.problem, "");
  EXPECT_TRUE(series("nvidia1/power").zero_when_asleep);
  EXPECT_THAT(select_gpus(found.source->catalog().gpus, {{{"CUDA_VISIBLE_DEVICES", "1"}}}).devices,
              ElementsAre("nvidia1"));

  fs::remove(root.path() / "nvml/init");
  put_status("suspended", "active");
  put("nvml/b/power", "70000");
  EXPECT_EQ(
      read(),
      (Readings{{"nvidia0/power", 0}, {"nvidia1/power", 70000}, {"nvidia1/energy", 900000000}}));
}

TEST_F(SleepingNvidia, OnlyTheGpuThatIsAwakeIsAsked) {
  put_status("suspended", "active");
  put("nvml/a/handle", "error 15");
  ASSERT_TRUE(discover("nvml-usage"));
  EXPECT_THAT(read(), AllOf(Contains(Pair("nvidia0/utilisation", 0)),
                            Contains(Pair("nvidia1/utilisation", 97)), testing::SizeIs(6)));
  put_status("suspended", "suspended");
  put("nvml/b/temperature", "error 15");
  EXPECT_EQ(read(), (Readings{{"nvidia0/utilisation", 0}, {"nvidia1/utilisation", 0}}));
  EXPECT_EQ(failure(), "");
}

}  // namespace
}  // namespace jobwatt::measure
