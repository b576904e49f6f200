#include "simulated_kernel.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class Perf : public SimulatedNode {
 protected:
  Perf() {
    const std::string pmu = "sys/bus/event_source/devices/power/";
    put(pmu + "type", "23");
    put(pmu + "cpumask", "0,28");
    put(pmu + "events/energy-pkg", "event=0x02");
    put(pmu + "events/energy-pkg.scale", "2.3283064365386962890625e-10");
    put(pmu + "events/energy-ram", "event=0x03");
    put(pmu + "events/energy-psys", "event=0x05");
    put_package(0, 0);
    put_package(28, 1);
  }

  void put_package(int cpu, int package) {
    put("sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/physical_package_id",
        std::to_string(package));
  }

  /// The first event opened is discovery's trial.
  void count_job(std::size_t process, const std::vector<std::uint64_t>& words) {
    kernel.perf_events.at(1 + 2 * process).count(words);
    kernel.perf_events.at(2 + 2 * process).count({2 * words[0], words[1], words[2]});
  }

  SimulatedKernel kernel;
};

TEST_F(Perf, RaplOpensEachDomainOnItsLeadCpu) {
  ASSERT_TRUE(discover("perf-rapl"));
  EXPECT_THAT(devices(), ElementsAre("package-0 cpu", "dram-0 dram", "psys platform",
                                     "package-1 cpu", "dram-1 dram"));
  std::vector<std::pair<int, int>> opened;
  for (const auto& event : kernel.perf_events) {
    const perf_event_attr& attributes = event.attributes;
    EXPECT_EQ(attributes.type, 23);
    EXPECT_EQ(event.pid, -1);
    EXPECT_EQ(attributes.sample_period + attributes.read_format + attributes.disabled +
                  attributes.exclude_kernel + attributes.exclude_hv + attributes.exclude_guest,
              0);
    opened.emplace_back(event.cpu, attributes.config);
  }
  EXPECT_THAT(opened, ElementsAre(Pair(0, 2), Pair(0, 3), Pair(0, 5), Pair(28, 2), Pair(28, 3)));

  kernel.perf_events[3].count({1800ULL << 32});
  EXPECT_EQ(read(), (Readings{{"package-1/energy", 1800LL << 32}}));
  EXPECT_EQ(series("package-1/energy").scale, 0x1p-32);
  EXPECT_THAT(failure(), HasSubstr("dram-1"));
}

TEST_F(Perf, RaplCountsAmdDiesOnce) {
  put_package(28, 0);
  ASSERT_TRUE(discover("perf-rapl"));
  EXPECT_THAT(devices(), AllOf(Contains("package-0-die-0 cpu"), Contains("package-0-die-1 cpu")));
  put("proc/cpuinfo", "vendor_id\t: AuthenticAMD");
  ASSERT_TRUE(discover("perf-rapl"));
  EXPECT_THAT(devices(), ElementsAre("package-0 cpu", "dram-0 dram", "psys platform"));
}

TEST_F(Perf, ARefusalNamesItsCause) {
  kernel.perf_verdict = [](const perf_event_attr&) { return EACCES; };
  put("proc/sys/kernel/perf_event_paranoid", "2");
  EXPECT_FALSE(discover("perf-rapl"));
  EXPECT_TRUE(found.denied);
  EXPECT_THAT(found.problem, HasSubstr("perf_event_paranoid is 2"));
  EXPECT_THAT(found.remedy, AllOf(HasSubstr("paranoid=0"), HasSubstr("--constraint=perfparanoid")));

  EXPECT_FALSE(discover("perf-cpu"));
  EXPECT_THAT(found.problem, HasSubstr("security policy"));

  kernel.perf_verdict = [](const perf_event_attr&) { return ENOENT; };
  EXPECT_FALSE(discover("perf-cpu"));
  EXPECT_FALSE(found.denied);
  EXPECT_EQ(found.remedy, "");
}

TEST_F(Perf, CpuEventsAreInheritedAndScaledPerInterval) {
  ASSERT_TRUE(discover("perf-cpu"));
  follow({.pid = 100});
  follow({.pid = 101, .enclosed = true});
  ASSERT_EQ(kernel.perf_events.size(), 3);
  const auto& instructions = kernel.perf_events[2];
  EXPECT_EQ(std::pair(instructions.pid, instructions.cpu), std::pair(100, -1));
  EXPECT_EQ(instructions.attributes.config, PERF_COUNT_HW_INSTRUCTIONS);
  EXPECT_TRUE(instructions.attributes.inherit == 1 && instructions.attributes.exclude_kernel == 0);

  count_job(0, {1000, 10, 10});
  EXPECT_EQ(read(), (Readings{{"job/cycles", 1000}, {"job/instructions", 2000}}));
  count_job(0, {1000, 20, 10});
  EXPECT_THAT(read(), IsEmpty());
  count_job(0, {1100, 50, 20});
  EXPECT_EQ(read().at("job/cycles"), 1400);

  forget(100);
  read();  // its last
  follow({.pid = 102});
  count_job(1, {5, 1, 1});
  EXPECT_EQ(read().at("job/cycles"), 1405);
}

TEST_F(Perf, CpuEventsFallBackOnUserMode) {
  kernel.perf_verdict = [](const perf_event_attr& event) {
    return event.exclude_kernel == 1 ? 0 : EACCES;
  };
  ASSERT_TRUE(discover("perf-cpu"));
  follow({.pid = 100});
  count_job(0, {7, 1, 1});
  EXPECT_EQ(read().at("job/cycles"), 7);

  kernel.perf_verdict = [](const perf_event_attr&) { return EMFILE; };
  follow({.pid = 101});
  count_job(0, {8, 2, 2});
  EXPECT_THAT(read(), IsEmpty()) << "a sum without one process is no sum";
  EXPECT_THAT(failure(), HasSubstr("too many open files"));
}

class HybridPerf : public Perf {
 protected:
  HybridPerf() {
    const std::string pmus = "sys/bus/event_source/devices/";
    put(pmus + "cpu_atom/type", "10");
    put(pmus + "cpu_atom/cpus", "16-23");
    put(pmus + "cpu_core/type", "4");
    put(pmus + "cpu_core/cpus", "0-15");
  }
};

TEST_F(HybridPerf, EachKindOfCoreHasItsOwnEventAndTheyAreAddedUnscaled) {
  ASSERT_TRUE(discover("perf-cpu"));
  kernel.perf_events.clear();
  follow({.pid = 100});
  std::vector<std::uint64_t> configs;
  configs.reserve(kernel.perf_events.size());
  for (const auto& event : kernel.perf_events) configs.push_back(event.attributes.config);
  ASSERT_THAT(configs, ElementsAre(10ULL << 32, 4ULL << 32, 10ULL << 32 | 1, 4ULL << 32 | 1));

  const auto count = [&](const std::vector<std::uint64_t>& atom,
                         const std::vector<std::uint64_t>& core) {
    for (std::size_t i = 0; i < 4; ++i) kernel.perf_events[i].count(i % 2 == 0 ? atom : core);
    return read().at("job/cycles");
  };
  EXPECT_EQ(count({300, 10, 10}, {0, 10, 0}), 300) << "only on efficient cores";
  EXPECT_EQ(count({400, 20, 12}, {4000, 20, 8}), 4400);
  EXPECT_EQ(count({400, 30, 12}, {5000, 30, 13}), 6400) << "it had a counter half of the time";
}

TEST_F(HybridPerf, AKernelThatCannotChooseThePmuGetsOneEvent) {
  kernel.perf_verdict = [](const perf_event_attr& event) {
    return event.config >> 32 ? ENOENT : 0;
  };
  ASSERT_TRUE(discover("perf-cpu"));
  follow({.pid = 100});
  count_job(0, {7, 1, 1});
  EXPECT_EQ(read().at("job/cycles"), 7);
}

}  // namespace
}  // namespace jobwatt::measure
