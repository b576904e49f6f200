#include <sys/stat.h>

#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class Powercap : public SimulatedNode {
 protected:
  static constexpr std::int64_t intel_range = 262143328850;

  static std::string counter(const std::string& zone) {
    return "sys/class/powercap/" + zone + "/energy_uj";
  }

  void put_zone(const std::string& zone, const std::string& name, std::int64_t energy,
                std::int64_t range = intel_range) {
    put("sys/class/powercap/" + zone + "/name", name);
    put("sys/class/powercap/" + zone + "/max_energy_range_uj", std::to_string(range));
    put(counter(zone), std::to_string(energy));
  }

  void put_two_sockets() {
    put("sys/class/powercap/intel-rapl/enabled", "1");
    put_zone("intel-rapl:0", "package-0", 262000000000);
    put_zone("intel-rapl:0:0", "core", 40000000000);
    put_zone("intel-rapl:0:1", "dram", 65612999613, 65712999613);
    put_zone("intel-rapl:0/intel-rapl:0:1", "dram", 65612999613, 65712999613);
    put_zone("intel-rapl:1", "psys", 60293987000000, 4294967295000000);
    put_zone("intel-rapl:2", "package-1", 90000000000);
    put_zone("intel-rapl:2:0", "dram", 7000000000, 65712999613);
    put_zone("intel-rapl-mmio:0", "package-0", 1);
  }
};

TEST_F(Powercap, NamesEachZoneOfTwoSocketsOnce) {
  put_two_sockets();
  ASSERT_TRUE(discover("powercap"));
  EXPECT_EQ(found.problem, "");
  EXPECT_THAT(devices(), ElementsAre("package-0 cpu", "core-0 part in package-0", "dram-0 dram",
                                     "psys platform", "package-1 cpu", "dram-1 dram"));
  EXPECT_EQ(read(), (Readings{{"package-0/energy", 262000000000},
                              {"core-0/energy", 40000000000},
                              {"dram-0/energy", 65612999613},
                              {"psys/energy", 60293987000000},
                              {"package-1/energy", 90000000000},
                              {"dram-1/energy", 7000000000}}));
  EXPECT_EQ(series("dram-0/energy"), (Series{.device = "dram-0",
                                             .quantity = "energy",
                                             .unit = "J",
                                             .scale = 1e-6,
                                             .is_counter = true,
                                             .range = 65712999613,
                                             .limit = 500,
                                             .update_period = 1ms}));
  put(counter("intel-rapl:0"), "001856671150");
  EXPECT_EQ(read().at("package-0/energy"), 1856671150);
}

TEST_F(Powercap, MmioFillsOnlyGaps) {
  put_zone("intel-rapl:0", "package-0", 1);
  put_zone("intel-rapl-mmio:0", "package-0", 2);
  put_zone("intel-rapl-mmio:0:0", "dram", 3);
  ASSERT_TRUE(discover("powercap"));
  EXPECT_EQ(read(), (Readings{{"package-0/energy", 1}, {"dram-0/energy", 3}}));
}

TEST_F(Powercap, IntelDiesAreApartAndAmdDiesAreOne) {
  put_zone("intel-rapl:0", "package-0-die-0", 1);
  put_zone("intel-rapl:a", "package-0-die-1", 2);
  put_zone("intel-rapl:a:0", "core", 3);
  put_zone("intel-rapl-mmio:0", "package-0", 4);
  ASSERT_TRUE(discover("powercap"));
  EXPECT_THAT(devices(), ElementsAre("package-0-die-0 cpu", "package-0-die-1 cpu",
                                     "core-0-die-1 part in package-0-die-1"));

  put("proc/cpuinfo", "processor\t: 0\nvendor_id\t: AuthenticAMD");
  ASSERT_TRUE(discover("powercap"));
  EXPECT_THAT(devices(), ElementsAre("package-0 cpu", "core-0 part in package-0"));
}

TEST_F(Powercap, ABadReadIsMissingAndNamed) {
  put_zone("intel-rapl:0", "package-0", 1);
  root.write(counter("intel-rapl:0"), "");
  ASSERT_TRUE(discover("powercap"));
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THAT(failure(), HasSubstr("intel-rapl:0/energy_uj: it is empty"));
  for (const std::string garbage : {"12x", "-5", "1.5", "99999999999999999999"}) {
    put(counter("intel-rapl:0"), garbage);
    EXPECT_THAT(read(), IsEmpty());
    EXPECT_THAT(failure(), HasSubstr('"' + garbage + '"'));
  }
  put(counter("intel-rapl:0"), "7");
  EXPECT_EQ(read(), (Readings{{"package-0/energy", 7}}));
  EXPECT_EQ(failure(), "");
}

TEST_F(Powercap, AFifoDoesNotHang) {
  put_zone("intel-rapl:0", "package-0", 1);
  const fs::path path = root.path() / counter("intel-rapl:0");
  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  ASSERT_TRUE(discover("powercap"));
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THAT(failure(), HasSubstr("energy_uj"));
}

TEST_F(Powercap, ARefusalComesWithItsRemedy) {
  put_zone("intel-rapl:0", "package-0", 1);
  EXPECT_FALSE(discover_barred_from(counter("intel-rapl:0"), "powercap"));
  EXPECT_TRUE(found.denied);
  EXPECT_THAT(found.problem, HasSubstr("intel-rapl:0/energy_uj: permission denied"));
  EXPECT_THAT(found.remedy, HasSubstr("chmod a+r /sys%p/energy_uj"));
}

TEST_F(Powercap, ReadableZonesAreOfferedBesideARefusedOne) {
  put_two_sockets();
  ASSERT_TRUE(discover_barred_from(counter("intel-rapl:2:0"), "powercap"));
  EXPECT_EQ(read().size(), 5);
  EXPECT_THAT(found.problem, HasSubstr("intel-rapl:2:0/energy_uj: permission denied"));
}

TEST_F(Powercap, AnExcludedSeriesIsNotRead) {
  put_two_sockets();
  ASSERT_TRUE(discover("powercap"));
  put(counter("intel-rapl:0"), "broken");
  sample.exclude(0);
  EXPECT_EQ(read().size(), 5);
  EXPECT_EQ(failure(), "");
}

}  // namespace
}  // namespace jobwatt::measure
