#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class Cray : public SimulatedNode {
 protected:
  void put_counter(const std::string& name, const std::string& content) {
    put("sys/cray/pm_counters/" + name, content);
  }

  Cray() {
    const std::string stamp = " 7810213855886 us";
    put_counter("energy", "12044825101 J" + stamp);
    put_counter("power", "2000 W" + stamp);
    put_counter("cpu_energy", "901000000 J" + stamp);
    put_counter("memory_energy", "700000000 J" + stamp);
    for (const std::string slot : {"0", "1", "2", "3"}) {
      put_counter("accel" + slot + "_energy", "2869283299 J" + stamp);
    }
    put_counter("accel0_power_cap", "0 W");
    put_counter("capped_energy", "12752953 J" + stamp);
    put_counter("freshness", "60043284");
    put_counter("raw_scan_hz", "10");
    put_counter("startup", "1778580757634187");
  }
};

TEST_F(Cray, ComponentsLieWithinTheNode) {
  put_counter("cpu0_energy", "5 J");
  ASSERT_TRUE(discover("cray"));
  EXPECT_EQ(found.problem, "");
  ASSERT_EQ(devices().size(), 8);
  EXPECT_THAT(devices(), AllOf(Contains("node node"), Contains("cpu cpu in node"),
                               Contains("memory dram in node"), Contains("cpu0 part in cpu")));
  EXPECT_EQ(device("accel3").kind, DeviceKind::gpu_slot);
  EXPECT_EQ(read(), (Readings{{"node/energy", 12044825101},
                              {"node/power", 2000},
                              {"node/epoch", 1778580757634187},
                              {"cpu/energy", 901000000},
                              {"cpu0/energy", 5},
                              {"memory/energy", 700000000},
                              {"accel0/energy", 2869283299},
                              {"accel1/energy", 2869283299},
                              {"accel2/energy", 2869283299},
                              {"accel3/energy", 2869283299}}));
  EXPECT_EQ(series("node/energy").scale, 1);
  EXPECT_EQ(series("node/energy").update_period, 100ms);
}

TEST_F(Cray, StalePowerIsWithheldUntilFreshnessMoves) {
  ASSERT_TRUE(discover("cray"));
  ASSERT_TRUE(eventually([&] { return !read().contains("node/power"); }));
  EXPECT_THAT(failure(), HasSubstr("freshness has stopped"));
  EXPECT_TRUE(read().contains("node/energy"));
  put_counter("freshness", "60043285");
  EXPECT_EQ(read().at("node/power"), 2000);
}

TEST_F(Cray, AnOldBladeHasAnAcceleratorOnlyIfItCounts) {
  fs::remove_all(context.sysfs);
  put_counter("energy", "100 J");
  put_counter("accel_energy", "0 J");
  ASSERT_TRUE(discover("cray"));
  EXPECT_EQ(read(), (Readings{{"node/energy", 100}}));
  put_counter("accel_energy", "40 J");
  ASSERT_TRUE(discover("cray"));
  EXPECT_EQ(read(), (Readings{{"node/energy", 100}, {"accel/energy", 40}}));
}

}  // namespace
}  // namespace jobwatt::measure
