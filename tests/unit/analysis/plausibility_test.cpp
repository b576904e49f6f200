#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "simulated_node.hpp"

namespace jobwatt::analysis {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using ValueOverTime = SimulatedNode::Curve;

constexpr double start = 1000;

ValueOverTime level(double watts) {
  return [watts](double) { return watts; };
}

/// The running total of a power that changes at `time`.
ValueOverTime changing(double before, double time, double after) {
  return [=](double t) { return before * std::min(t, time) + after * std::max(t - time, 0.0); };
}

/// What a gauge shows that averages over `window` seconds.
ValueOverTime sliding_mean(const ValueOverTime& joules, double window) {
  return [=](double t) { return (joules(t) - joules(t - window)) / window; };
}

/// A counter that is refreshed every `period` seconds, `phase` after the start.
ValueOverTime refreshed(const ValueOverTime& joules, double period, double phase) {
  return [=](double t) {
    return joules(start + phase + period * std::floor((t - start - phase) / period));
  };
}

/// A counter that shows only whole multiples of `step` joules.
ValueOverTime in_steps(const ValueOverTime& joules, double step) {
  return [=](double t) { return step * std::floor(joules(t) / step); };
}

auto warns(const char* code, const char* text) {
  return ElementsAre(AllOf(Field(&recording::Notice::code, code),
                           Field(&recording::Notice::message, HasSubstr(text))));
}

MATCHER_P(RangeHolds, truth, "") {
  *result_listener << arg.joules - arg.below_joules << " to " << arg.high_joules();
  return arg.joules - arg.below_joules <= truth + 1e-6 && truth <= arg.high_joules() + 1e-6;
}

class Plausibility : public testing::Test {
 protected:
  NodeSummary job_of(double seconds, double period = 0.1) {
    node_.execution(start, start + seconds);
    return node_.analyse(start, start + seconds, period);
  }

  static ValueOverTime steady(double watts) { return SimulatedNode::steady(watts); }

  const recording::Device apu_{
      .source = "amdgpu", .name = "card1", .kind = recording::DeviceKind::module};
  const recording::Device gpu_{"nvml", "nvidia0", recording::DeviceKind::gpu};
  const recording::Device bmc_{"ipmi", "node", recording::DeviceKind::node};
  SimulatedNode node_;
};

TEST_F(Plausibility, AMeterBelowWhatItsKindCanDrawGivesWayToTheEstimate) {
  for (const recording::Device& device :
       {apu_, bmc_, recording::Device{"hsmp", "socket-0", recording::DeviceKind::cpu}}) {
    node_ = {};
    node_.gauge(device, level(0.012));
    node_.cpu_time(steady(1), steady(1));
    const NodeSummary summary = job_of(2);
    EXPECT_EQ(summary.energy.basis(), "estimated");
    EXPECT_EQ(summary.energy.covers, covers_cpu);
    EXPECT_THAT(summary.warnings, warns("sensor-implausible", "12.0 mW"));
    EXPECT_THAT(summary.warnings[0].message, HasSubstr("estimated instead"));
  }
}

TEST_F(Plausibility, TheLeastThatPackagesDrawGrowsWithTheirLoad) {
  for (const double busy_cpus : {0, 64}) {
    node_ = {};
    node_.header.node.cpus = 64;
    node_.package(steady(0.4));
    node_.cpu_time(steady(busy_cpus), steady(busy_cpus));
    EXPECT_EQ(job_of(2).energy.basis(), busy_cpus == 0 ? "measured" : "estimated");
  }
}

TEST_F(Plausibility, AnApuInsideASoundPackageIsNoCauseForAWarning) {
  node_.meter({.source = "powercap",
               .name = "package-0",
               .kind = recording::DeviceKind::cpu,
               .preference = 50},
              steady(120));
  node_.gauge(apu_, level(0.012));
  const NodeSummary summary = job_of(2);
  EXPECT_NEAR(summary.energy.joules, 240, 1e-6);
  EXPECT_THAT(summary.warnings, IsEmpty());
}

TEST_F(Plausibility, ACounterThatItsOwnPowerContradictsGivesWayToIt) {
  for (const double counted_watts : {0.5, 9.0, 18.0, 72.0, 1000.0}) {
    node_ = {};
    node_.package(steady(50));
    node_.gpu("nvidia0", counted_watts, true);
    node_.gauge(gpu_, level(36));
    const NodeSummary summary = job_of(3);
    EXPECT_NEAR(summary.split.gpu.joules, 108, 1e-6) << counted_watts;
    EXPECT_THAT(summary.warnings, warns("sensor-implausible", "36.0 W; its power readings"));
  }
}

TEST_F(Plausibility, ACounterThatBeginsToCreepGivesWayToo) {
  // A gauge that never moves is believed only if the counter has become impossible.
  for (const auto& [creeping_watts, ripple] : {std::pair(20.0, 1.0), std::pair(0.1, 0.0)}) {
    node_ = {};
    node_.meter(bmc_, changing(300, start + 100, creeping_watts));
    node_.gauge(bmc_, [ripple](double t) { return 300 + ripple * std::sin(t); });
    const NodeSummary summary = job_of(200);
    EXPECT_NEAR(summary.energy.joules, 60000, 3) << creeping_watts;
    EXPECT_NEAR(*summary.peak_watts, 300, 1.1);
  }
}

TEST_F(Plausibility, AFrozenGaugeIsNoWitnessAgainstItsCounter) {
  node_.meter(bmc_, changing(36, start + 3, 400));
  node_.gauge(bmc_, level(36));
  EXPECT_NEAR(job_of(10).energy.joules, 3 * 36 + 7 * 400, 1e-3);
}

TEST_F(Plausibility, ANodeMeterBelowItsPartsGivesWayToThem) {
  node_.gauge(bmc_, level(350));
  node_.package(steady(100));
  node_.gpu("nvidia0", 300, true);
  const NodeSummary summary = job_of(10);
  EXPECT_NEAR(summary.energy.joules, 4000, 1e-6);
  EXPECT_NEAR(*summary.peak_watts, 400, 1e-6);
  EXPECT_THAT(summary.warnings, warns("parts-exceed-whole", "powercap/package-0 instead"));
}

TEST_F(Plausibility, ANodeMeterThatFallsBelowItsPartsForAWhileGivesWayToo) {
  node_.gauge(bmc_, [](double t) { return t < start + 45 ? 300 + std::sin(t) : 5 + std::sin(t); });
  node_.package(steady(100));
  const NodeSummary summary = job_of(60);
  EXPECT_NEAR(summary.energy.joules, 6000, 1e-6);
  EXPECT_THAT(summary.warnings, warns("parts-exceed-whole", " s, less than the 100 W"));
}

TEST_F(Plausibility, AMeterThatBecomesImpossiblyLowGivesWayToTheEstimate) {
  for (const bool is_counter : {true, false}) {
    node_ = {};
    if (is_counter) {
      node_.package(changing(120, start + 30, 0.012));
    } else {
      node_.gauge(apu_, [](double t) { return t < start + 30 ? 120 : 0.012; });
    }
    node_.cpu_time(steady(1), steady(1));
    const NodeSummary summary = job_of(60);
    EXPECT_EQ(summary.energy.basis(), "estimated");
    EXPECT_THAT(summary.warnings, warns("sensor-implausible", "mW for 30"));
  }
}

TEST_F(Plausibility, ABriefFailureIsMissingTime) {
  node_.gauge(bmc_, [](double t) { return t > start + 40 && t < start + 50 ? 5 : 300; });
  node_.package(steady(100));
  const NodeSummary summary = job_of(200);
  EXPECT_EQ(summary.energy.covers, covers_node);
  EXPECT_NEAR(summary.energy.missing_s, 10, 1e-6);
  EXPECT_NEAR(summary.energy.high_joules(), 300 * 200, 60);
  EXPECT_THAT(summary.warnings, warns("parts-exceed-whole", "that time is missing"));
}

TEST_F(Plausibility, WhatWasMeasuredBeforeALateFailureBeatsTheEstimate) {
  node_.gauge(bmc_, [](double t) { return t < start + 34 ? 250 : 0; });
  node_.cpu_time(steady(1), steady(1));
  const NodeSummary summary = job_of(40);
  EXPECT_EQ(summary.energy.basis(), "measured");
  EXPECT_NEAR(summary.energy.joules, 250 * 34, 25);
  EXPECT_NEAR(summary.energy.missing_s, 6, 1e-6);
  EXPECT_THAT(summary.warnings, warns("sensor-implausible", "0 W for 6.00 s"));
}

TEST_F(Plausibility, AGaugeThatDropsToNothingInAShortJobGivesWay) {
  node_.gauge(bmc_, [](double t) { return t < start + 4 ? 250 : 0; }, {.update_period = 1s});
  node_.package(steady(100));
  EXPECT_NEAR(job_of(8, 1).energy.joules, 800, 1e-6);
}

TEST_F(Plausibility, ACounterThatStopsInAShortJobGivesWayToItsGauge) {
  node_.meter(bmc_, changing(200, start + 4, 0), {.update_period = 1s});
  node_.gauge(bmc_, level(200), {.update_period = 1s});
  EXPECT_NEAR(job_of(8, 1).energy.joules, 1600, 1e-6);
}

TEST_F(Plausibility, MoreThanAnyNodeDrawsIsNoReading) {
  node_.gauge(bmc_, [](double t) { return std::abs(t - start - 10) < 0.5 ? 65535 : 250; });
  const NodeSummary spiked = job_of(20, 1);
  EXPECT_NEAR(spiked.energy.joules, 250 * (20 - spiked.energy.missing_s), 1e-6);
  EXPECT_THAT(spiked.warnings, warns("impossible-power", "once"));

  node_ = {};
  node_.raw_series(bmc_, {.quantity = "energy", .unit = "J", .is_counter = true},
                   [](double t) { return std::llround(250'000 * t); });
  node_.package(steady(100));
  const NodeSummary summary = job_of(8);
  EXPECT_NEAR(summary.energy.joules, 800, 1e-6);
  EXPECT_THAT(summary.warnings, warns("sensor-implausible", "no node draws over 50.0 kW"));
}

TEST_F(Plausibility, APowerSupplyOnStandbyDrawsNothing) {
  for (const double failover : {-1, 10}) {
    node_ = {};
    const auto second = [=](double t) { return t < start + failover ? 120 : 0; };
    node_.gauge({"command", "node-psu1", recording::DeviceKind::node},
                [=](double t) { return 240 - second(t) + (t < start + 20.05 ? 0 : 100); });
    node_.gauge({"command", "node-psu2", recording::DeviceKind::node}, second);
    node_.package(changing(100, start + 20.05, 200));
    const NodeSummary summary = job_of(40);
    EXPECT_NEAR(summary.energy.joules, 240 * 40 + 100 * 20, 10);
    EXPECT_EQ(summary.energy.missing_s, 0);
    EXPECT_THAT(summary.warnings, IsEmpty());
  }
}

TEST_F(Plausibility, ThePartsDecideBetweenACounterAndAGaugeThatDisagree) {
  for (const double seconds : {2, 20}) {
    node_ = {};
    node_.meter(bmc_, steady(300));
    node_.gauge(bmc_, level(36));
    node_.package(steady(100));
    EXPECT_NEAR(job_of(seconds).energy.joules, 300 * seconds, 1e-6);
  }
}

TEST_F(Plausibility, TooFewReadingsToOverruleACounterStillWidenItsRange) {
  node_.package(steady(50));
  node_.gpu("nvidia0", 12, true);
  node_.gauge(gpu_, level(36));
  EXPECT_THAT(job_of(0.8).energy, RangeHolds(0.8 * 86));
}

TEST_F(Plausibility, AWideRangeIsNotTakenForAFigureTooSmallToResolve) {
  node_.gauge(bmc_, [](double t) { return t < start + 1.5 ? 60 : 600; }, {.update_period = 1s});
  const Energy energy = job_of(2).energy;
  EXPECT_TRUE(energy.has_range());
  EXPECT_FALSE(energy.is_unresolved());
}

TEST_F(Plausibility, APackageBelowItsCoresGivesWayToAnotherSource) {
  node_.meter({.source = "powercap",
               .name = "package-0",
               .kind = recording::DeviceKind::cpu,
               .preference = 50},
              steady(20));
  node_.meter({"powercap", "core-0", recording::DeviceKind::part, "", "package-0"}, steady(80));
  node_.gauge({"hsmp", "socket-0", recording::DeviceKind::cpu}, level(100));
  const NodeSummary summary = job_of(10);
  EXPECT_NEAR(summary.energy.joules, 1000, 1e-6);
  EXPECT_THAT(summary.warnings, warns("parts-exceed-whole", "hsmp/socket-0 instead"));
}

TEST_F(Plausibility, ANodeMeterThatKeepsItsValueUnderAChangingLoadIsFrozen) {
  const ValueOverTime package = changing(40, start + 12, 140);
  const ValueOverTime live = [&](double t) {
    return 150 + sliding_mean(package, 0.1)(t) + std::sin(t);
  };
  for (const double frozen_from : {0, 8}) {
    node_ = {};
    node_.package(package);
    node_.gauge(bmc_, [&](double t) { return live(std::min(t, start + frozen_from)); });
    const NodeSummary summary = job_of(20);
    EXPECT_NEAR(summary.energy.joules, 12 * 40 + 8 * 140, 1e-3);
    EXPECT_THAT(summary.warnings, warns("sensor-stuck", "while the load changed by 100 W"));
  }
}

TEST_F(Plausibility, AMeanOverMoreThanTheJobGivesWay) {
  node_.package(steady(130));
  node_.gauge(bmc_, sliding_mean(changing(182, start, 282), 300), {.window = 300s});
  const NodeSummary summary = job_of(4);
  EXPECT_NEAR(summary.energy.joules, 520, 1e-6);
  EXPECT_THAT(summary.warnings, warns("sensor-coarse", "is a mean over 5 min"));
}

TEST_F(Plausibility, AMeanOverPartOfTheJobIsCountedWithARangeThatHoldsTheTruth) {
  node_.gauge(bmc_, sliding_mean(changing(182, start, 282), 300), {.window = 300s});
  const NodeSummary summary = job_of(900, 1);
  EXPECT_EQ(summary.energy.covers, covers_node);
  EXPECT_LT(summary.energy.joules, 0.95 * 282 * 900);
  EXPECT_THAT(summary.energy, RangeHolds(282 * 900));
  EXPECT_THAT(summary.share, RangeHolds(282 * 900));
}

TEST_F(Plausibility, ATotalInLargeStepsGivesWayToTheWattsBesideIt) {
  for (const double seconds : {8, 30, 50, 100}) {
    node_ = {};
    node_.meter(bmc_, in_steps([](double t) { return 100 * (t - start + 32); }, 3600));
    node_.gauge(bmc_, level(100));
    EXPECT_NEAR(job_of(seconds, 1).energy.joules, 100 * seconds, 1e-6);
  }
}

TEST_F(Plausibility, ATotalInLargeStepsServesALongJobAndNoShortOne) {
  const ValueOverTime plug = in_steps([](double t) { return 100 * (t - start + 32); }, 3600);
  node_.meter(bmc_, plug);
  SimulatedNode other = node_;
  const NodeSummary long_job = job_of(1000, 1);
  EXPECT_NEAR(long_job.energy.joules, 100 * (1000 - long_job.energy.missing_s), 1);
  EXPECT_THAT(long_job.energy, RangeHolds(100'000));
  EXPECT_NEAR(*long_job.peak_watts, 100, 1);

  node_ = other;
  const NodeSummary short_job = job_of(8, 1);
  EXPECT_FALSE(short_job.energy.available());
  EXPECT_THAT(short_job.warnings,
              testing::Contains(Field(&recording::Notice::code, "sensor-coarse")));
}

TEST_F(Plausibility, ACounterThatIsRefreshedSlowlyIsSpreadOverItsSteps) {
  for (const double refresh : {0.7, 2.0, 5.0, 20.0}) {
    for (const double phase : {0.01, 0.35, 0.6, 0.95}) {
      SCOPED_TRACE(testing::Message() << refresh << " s, phase " << phase);
      node_ = {};
      node_.package(refreshed(steady(20), refresh, phase * refresh));
      const double seconds = std::ceil(2.8 * refresh);
      const NodeSummary summary = job_of(seconds);
      const Energy& energy = summary.energy;
      EXPECT_LE(energy.missing_s, refresh);
      EXPECT_NEAR(energy.joules, 20 * (seconds - energy.missing_s), 3);
      EXPECT_THAT(energy, RangeHolds(20 * seconds));
      EXPECT_NEAR(*summary.peak_watts, 20, 3);
      EXPECT_THAT(summary.warnings, IsEmpty());
    }
  }
}

TEST_F(Plausibility, AJumpThatTheCounterTakesBackIsNoEnergy) {
  // The later ones straddle the moments at which a long analysis forgets its readings.
  for (const double from : {0.05, 1.6, 45.0, 55.0, 59.0, 68.0}) {
    for (const double lasting : {0.1, 1.0, 20.0}) {
      SCOPED_TRACE(testing::Message() << "from " << from << " s for " << lasting << " s");
      node_ = {};
      node_.package([&](double t) {
        return 6 * t + (t > start + from + 0.01 && t < start + from + lasting + 0.01 ? 700 : 0);
      });
      const NodeSummary summary = job_of(100);
      EXPECT_NEAR(summary.energy.joules, 600, 1e-3);
      EXPECT_NEAR(*summary.peak_watts, 6, 0.1);
      EXPECT_THAT(summary.warnings, warns("counter-jump", "jumped ahead and fell back once"));
    }
  }
}

TEST_F(Plausibility, NorIsAJumpInTwoSteps) {
  for (const double from : {1.6, 55.0, 59.9}) {
    node_ = {};
    node_.package([&](double t) {
      const double since = t - start - from - 0.01;
      return 6 * t + (since > 0 && since < 10 ? 300 : 0) + (since > 0.1 && since < 10 ? 400 : 0);
    });
    EXPECT_NEAR(job_of(100).energy.joules, 600, 1e-3) << from;
  }
}

TEST_F(Plausibility, NorAJumpThatIsSmallBesideTheRealSteps) {
  node_.package([](double t) { return 500 * t + (t > start + 3.5 && t < start + 6.5 ? 700 : 0); });
  const Energy energy = job_of(10, 1).energy;
  EXPECT_NEAR(energy.joules, 5000, 1e-3);
  EXPECT_EQ(energy.missing_s, 0);
}

TEST_F(Plausibility, AFallThatComesTooLateToUndoItsJumpWidensTheRange) {
  node_.package(
      [](double t) { return 6 * t + (t > start + 1.65 && t < start + 200.05 ? 700 : 0); });
  const NodeSummary summary = job_of(300);
  EXPECT_THAT(summary.energy, RangeHolds(6 * 300));
  EXPECT_THAT(summary.warnings,
              warns("counter-reset", "699 J of what it counted before may be false"));
}

TEST_F(Plausibility, ARestartFromZeroCastsNoDoubtOnWhatCameBefore) {
  node_.package([](double t) { return 6 * (t - start - (t > start + 5.05 ? 5.05 : 0)); });
  const Energy energy = job_of(10).energy;
  EXPECT_NEAR(energy.joules, 6 * 9.9, 1e-3);
  EXPECT_FALSE(energy.has_range());
}

TEST_F(Plausibility, TheReturnFromAFallIsNoEnergy) {
  node_.package([](double t) { return 6 * t - (t > start + 1.65 && t < start + 2.65 ? 700 : 0); });
  const Energy energy = job_of(5).energy;
  EXPECT_NEAR(energy.missing_s, 0.2, 1e-6);
  EXPECT_NEAR(energy.joules, 6 * 4.8, 1e-3);
  EXPECT_FALSE(energy.has_range());
}

TEST_F(Plausibility, AGpuThatSleepsDrawsNothingAndOneThatIsAwakeCannot) {
  for (const bool sleeps : {true, false}) {
    node_ = {};
    node_.package(steady(50));
    node_.gpu("nvidia0", 0, true);
    node_.gauge(gpu_, level(0), {.zero_when_asleep = sleeps});
    const NodeSummary summary = job_of(2);
    EXPECT_NEAR(summary.energy.missing_s, sleeps ? 0 : 2, 1e-6);
    EXPECT_EQ(summary.warnings.empty(), sleeps);
  }
}

/// A node whose meters are all valid, and as rough as real ones: they lag, step and are a little
/// off.
class SoundNode {
 public:
  explicit SoundNode(unsigned seed) : random_(seed) {
    seconds = std::round(10 * log_uniform(0.2, 120)) / 10;
    const bool is_idle = chance(0.3);
    const double size = log_uniform(1, 200);
    const ValueOverTime package = load(0.3 * size, is_idle ? 0.4 * size : 2 * size);
    const ValueOverTime dram = load(0.05 * size, is_idle ? 0.06 * size : 0.2 * size);
    const double gpu_idle = log_uniform(2, 80);
    const ValueOverTime gpu =
        chance(0.6) ? load(gpu_idle, gpu_idle * (is_idle ? 1.1 : 8)) : level(0);
    const double rest = uniform(0.5, 2) * size;
    const ValueOverTime whole = [=](double t) { return package(t) + dram(t) + gpu(t) + rest * t; };

    node.package(package);
    node.meter({"powercap", "core-0", recording::DeviceKind::part, "", "package-0"},
               scaled(package, 0.3, 0.98));
    node.meter({"powercap", "dram-0", recording::DeviceKind::dram}, dram);
    if (gpu(start) > 0) {
      const recording::Device device{"nvml", "nvidia0", recording::DeviceKind::gpu};
      node.meter(device, refreshed(gpu, 0.1, uniform(0, 0.1)), {.update_period = 100ms});
      const ValueOverTime watts = sliding_mean(scaled(gpu, 0.95, 1.05), chance(0.5) ? 1 : 0.025);
      node.gauge(device, refreshed(watts, 0.1, uniform(0, 0.1)), {.update_period = 100ms});
    }
    if (chance(0.4)) {
      const recording::Device device{"cray", "node", recording::DeviceKind::node};
      node.meter(device, in_steps(refreshed(whole, 0.1, uniform(0, 0.1)), size / 200),
                 {.update_period = 100ms});
      node.gauge(device, refreshed(sliding_mean(whole, 0.1), 0.1, 0), {.update_period = 100ms});
    } else if (seconds >= 3 && chance(0.6)) {
      const ValueOverTime watts = in_steps(sliding_mean(whole, 1), size / 20);
      node.gauge({"ipmi", "node", recording::DeviceKind::node}, refreshed(watts, 1, uniform(0, 1)),
                 {.update_period = 1s});
    }
    node.cpu_time(SimulatedNode::steady(is_idle ? 0 : 1), SimulatedNode::steady(is_idle ? 0 : 1));
    node.execution(start, start + seconds);
  }

  SimulatedNode node;
  double seconds;

 private:
  double uniform(double least, double most) {
    return least + (most - least) * static_cast<double>(random_()) / std::mt19937::max();
  }
  double log_uniform(double least, double most) {
    return least * std::pow(most / least, uniform(0, 1));
  }
  bool chance(double probability) { return uniform(0, 1) < probability; }

  ValueOverTime scaled(const ValueOverTime& curve, double least, double most) {
    return [curve, factor = uniform(least, most)](double t) { return factor * curve(t); };
  }

  /// Idle until the job begins, and then in phases of any length and any power up to `most`.
  ValueOverTime load(double idle, double most) {
    const double typical_s = log_uniform(0.05, 20);
    std::map<double, std::pair<double, double>> phases{{0, {0, idle}}};
    for (double from = start; from < start + seconds;) {
      const auto& [since, before] = *phases.rbegin();
      phases[from] = {before.first + before.second * (from - since),
                      chance(0.3) ? idle : uniform(idle, most)};
      from += typical_s * uniform(0.2, 2);
    }
    return [phases](double t) {
      const auto& [since, phase] = *std::prev(phases.upper_bound(t));
      return phase.first + phase.second * (t - since);
    };
  }

  std::mt19937 random_;
};

TEST(SoundMeters, AreNeverDropped) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const SoundNode sound(seed);
    const NodeSummary summary = sound.node.analyse(start, start + sound.seconds);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << sound.seconds << " s");
    for (const recording::Notice& warning : summary.warnings) ADD_FAILURE() << warning.message;
    for (const DeviceSummary& device : summary.devices) {
      EXPECT_TRUE(device.energy.measured) << device.device.name;
      EXPECT_EQ(device.integrated, device.device.source == "ipmi") << device.device.name;
      EXPECT_TRUE(device.counted || device.device.kind != recording::DeviceKind::node);
    }
  }
}

}  // namespace
}  // namespace jobwatt::analysis
