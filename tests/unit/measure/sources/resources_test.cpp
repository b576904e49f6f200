#include <set>

#include <fmt/format.h>

#include "measure/sources/host_facts.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class Resources : public SimulatedNode {
 protected:
  static std::string disk(const std::string& name, int sectors_read, int sectors_written) {
    return fmt::format("   8   0 {} 1 2 {} 3 4 5 {} 6 7 8 9\n", name, sectors_read,
                       sectors_written);
  }

  void put_interfaces(const std::map<std::string, int>& received) {
    std::string table = "Inter-|   Receive  |  Transmit\n face |bytes    packets|bytes\n";
    for (const auto& [name, bytes] : received) {
      table += fmt::format("{:>6}:{} 1 2 3 4 5 6 7 {} 1 2 3 4 5 6 7\n", name, bytes, 2 * bytes);
    }
    root.write("proc/net/dev", table);
  }

  void put_hardware(const std::string& name) {
    put("sys/class/net/" + name + "/device/vendor", "");
  }

  void stack(const std::string& upper, const std::string& lower, bool is_master) {
    link("sys/class/net/" + upper + "/lower_" + lower, "sys/class/net/" + lower);
    if (is_master) link("sys/class/net/" + lower + "/master", "sys/class/net/" + upper);
  }

  /// What the source makes of these gains.
  std::int64_t received(const std::map<std::string, int>& gains) {
    std::map<std::string, int> zeros = gains;
    for (auto& entry : zeros) entry.second = 0;
    put_interfaces(zeros);
    EXPECT_TRUE(discover("network"));
    put_interfaces(gains);
    return read().at("host/received");
  }
};

TEST_F(Resources, OnAnEmptyNodeEverySourceSaysWhyItIsAbsent) {
  std::set<std::string_view> names;
  for (const SourceType& type : sensor_types()) {
    EXPECT_TRUE(names.insert(type.name).second) << type.name;
    // These do not go through the context's folders.
    if (type.name == "process" || type.name == "perf-cpu" || type.name.starts_with("nvml"))
      continue;
    EXPECT_FALSE(discover(type.name)) << type.name;
    EXPECT_FALSE(found.denied) << type.name;
  }
}

TEST_F(Resources, TheRealProcIsUnderstood) {
  context = {};
  for (const char* name : {"cpu", "memory"}) {
    ASSERT_TRUE(discover(name)) << found.problem;
    EXPECT_THAT(read(), ElementsAre(Pair(testing::_, testing::Gt(0))));
  }
  ASSERT_TRUE(discover("network")) << found.problem;
  EXPECT_EQ(read().size(), 2);
}

TEST_F(Resources, CpuTimeLeavesOutIdleStolenAndGuestTicks) {
  put("proc/stat", "cpu  1 20 300 9999 9999 4000 50000 9999 9999 9999\ncpu0 1 1 1 1 1 1 1 1 1 1");
  ASSERT_TRUE(discover("cpu"));
  EXPECT_EQ(read(), (Readings{{"host/cpu-time", 54321}}));
  EXPECT_DOUBLE_EQ(series("host/cpu-time").scale, 0.01);
  put("proc/stat", "cpu  1 20");
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THAT(failure(), HasSubstr("proc/stat"));
}

TEST_F(Resources, MemoryInUseIsWhatIsNotAvailable) {
  put("proc/meminfo", "MemTotal:  1000 kB\nMemFree:  100 kB\nMemAvailable:  600 kB");
  ASSERT_TRUE(discover("memory"));
  EXPECT_EQ(read(), (Readings{{"host/memory", 400}}));
  EXPECT_EQ(series("host/memory").scale, 1024);
  put("proc/meminfo", "MemTotal:  1000 kB");
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(Resources, FrequencyOfManyCpusIsTheirMeanOverAFewReadings) {
  for (int cpu = 0; cpu < 64; ++cpu) {
    put(fmt::format("sys/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq", cpu),
        cpu == 41 ? "4200000" : "1000000");
  }
  ASSERT_TRUE(discover("cpu-frequency"));
  EXPECT_EQ(read().at("host/frequency") + read().at("host/frequency"), 2 * 1050);
  EXPECT_EQ(series("host/frequency").scale, 1e6);
}

TEST_F(Resources, DisksCountOnceAndNeverJump) {
  for (const std::string name : {"sda", "sdb", "cciss!c0d0", "nvme0c0n1"}) {
    put("sys/block/" + name + "/device/model", "");
  }
  link("sys/block/nvme0n1/device", "sys/devices/virtual/nvme-subsystem/nvme-subsys0");
  const auto put_table = [&](int count, const std::string& more) {
    std::string table;
    for (int loop = 0; loop < 400; ++loop) table += disk(fmt::format("loop{}", loop), count, count);
    for (const char* name : {"sda1", "dm-0", "nvme0n1", "sda", "cciss/c0d0", "nvme0c0n1"}) {
      table += disk(name, count, 2 * count);
    }
    root.write("proc/diskstats", table + more);
  };
  put_table(100, "");
  ASSERT_TRUE(discover("disk"));
  EXPECT_EQ(series("host/read").scale, 512);
  put_table(110, disk("sdb", 5000, 5000));
  EXPECT_EQ(read(), (Readings{{"host/read", 30}, {"host/written", 60}}));
  put_table(110, disk("sdb", 5001, 5000));
  EXPECT_EQ(read().at("host/read"), 31);
  root.write("proc/diskstats", "");
  EXPECT_THAT(read(), IsEmpty());
  put_table(111, "");
  EXPECT_EQ(read().at("host/read"), 34);
}

TEST_F(Resources, NetworkCountsHardwareOrElseAllButLoopback) {
  put_interfaces({{"lo", 0}, {"eth0", 100}, {"bond0", 100}});
  ASSERT_TRUE(discover("network"));
  put_interfaces({{"lo", 999}, {"eth0", 110}, {"bond0", 101}});
  EXPECT_EQ(read(), (Readings{{"host/received", 11}, {"host/sent", 22}}));

  put("sys/class/net/eth0/device/vendor", "");
  ASSERT_TRUE(discover("network"));
  put_interfaces({{"lo", 999}, {"eth0", 115}, {"bond0", 106}});
  EXPECT_EQ(read().at("host/received"), 5);
  put_interfaces({{"eth0", 1}});
  EXPECT_EQ(read().at("host/received"), 5) << "the driver was reloaded";
  put_interfaces({{"eth0", 3}});
  EXPECT_EQ(read().at("host/received"), 7);
}

TEST_F(Resources, InfinibandCountsWordsAndKnowsAFullCounter) {
  const std::string port = "sys/class/infiniband/mlx5_0/ports/1/counters/";
  put(port + "port_rcv_data", "5000000000");
  put(port + "port_xmit_data", "4294967295");
  ASSERT_TRUE(discover("infiniband"));
  EXPECT_EQ(read(), (Readings{{"mlx5_0-1/received", 5000000000}}));
  EXPECT_EQ(series("mlx5_0-1/sent").scale, 4);
  EXPECT_THAT(failure(), HasSubstr("port_xmit_data"));
}

TEST_F(Resources, APortWithoutCountersIsLeftOutInSilence) {
  const std::string root_folder = "sys/class/infiniband/";
  for (const char* file : {"port_rcv_data", "port_xmit_data"}) {
    put(root_folder + "i40iw0/ports/1/counters/" + file, "N/A (no PMA)");
    // A folder opens and then fails every read, as the file does on newer kernels.
    fs::create_directories(root.path() / root_folder / "mlx5_2/ports/1/counters" / file);
  }
  put(root_folder + "efa_0/ports/1/state", "4: ACTIVE");
  EXPECT_FALSE(discover("infiniband"));
  EXPECT_FALSE(found.denied);

  put(root_folder + "mlx5_0/ports/1/counters/port_rcv_data", "7");
  put(root_folder + "mlx5_0/ports/1/counters/port_xmit_data", "8");
  ASSERT_TRUE(discover("infiniband"));
  EXPECT_EQ(read(), (Readings{{"mlx5_0-1/received", 7}, {"mlx5_0-1/sent", 8}}));
  EXPECT_EQ(failure() + found.problem, "");
}

TEST_F(Resources, AFailoverDeviceHoldsItsVirtualFunctionEvenOneThatComesLater) {
  put_hardware("eth0");
  EXPECT_EQ(received({{"eth0", 100}}), 100);
  put_hardware("enP1s1");
  put_interfaces({{"eth0", 100}, {"enP1s1", 0}});
  read();
  stack("eth0", "enP1s1", true);
  put_interfaces({{"eth0", 200}, {"enP1s1", 90}});
  EXPECT_EQ(read().at("host/received"), 200);
}

TEST_F(Resources, StackedInterfacesCountOnce) {
  stack("bond0", "eth0", true);
  stack("bond0", "eth1", true);
  stack("bond0.7", "bond0", false);
  stack("br0", "bond0.7", true);
  std::map<std::string, int> gains{
      {"eth0", 1}, {"eth1", 2}, {"bond0", 3}, {"bond0.7", 3}, {"br0", 3}};
  EXPECT_EQ(received(gains), 3) << "in a container";

  for (const char* name : {"eth0", "eth1", "eth2", "lan1", "rep0"}) put_hardware(name);
  stack("lan1", "eth2", false);
  put("sys/class/net/eth0/phys_port_name", "p0");
  put("sys/class/net/rep0/phys_port_name", "pf0vf0");
  gains.insert({{"eth2", 10}, {"lan1", 10}, {"rep0", 100}});
  EXPECT_EQ(received(gains), 13);
}

TEST_F(Resources, HostFactsDescribeTheNode) {
  put("proc/cpuinfo", "processor\t: 0\ncpu family\t: 25\nmodel name\t: AMD EPYC 7763");
  put("proc/stat", "cpu  4\ncpu0 1\ncpu1 1\ncpu2 1\ncpu5 1\nintr 7");
  put("proc/meminfo", "MemTotal:  2048 kB");
  put("sys/devices/system/cpu/cpu0/topology/core_siblings_list", "0,2");
  put("sys/devices/system/cpu/cpu1/topology/core_siblings_list", "1,3-5");
  put("proc/driver/nvidia/gpus/0000:3b:00.0/information", "");
  int card = 0;
  for (const std::string address : {"0000:00:02.0", "0000:9a:00.0"}) {
    link(fmt::format("sys/class/drm/card{}/device", card++), "sys/devices/" + address);
    put("sys/devices/" + address + "/vendor", "0x8086");
  }
  const HostFacts facts = read_host_facts(context);
  EXPECT_EQ(facts.cpu_model, "AMD EPYC 7763");
  EXPECT_THAT((std::vector{facts.cpus, facts.sockets, facts.gpus_installed}), ElementsAre(4, 2, 2));
  EXPECT_EQ(facts.memory_bytes, 2 << 20);
  EXPECT_THAT(facts.kernel, HasSubstr("Linux "));
  EXPECT_EQ(facts.boot_id.size(), 36);

  put("proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f");
  EXPECT_EQ(read_host_facts(context).cpu_model, "Arm Neoverse V2");
}

}  // namespace
}  // namespace jobwatt::measure
