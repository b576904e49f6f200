#include "analysis/power_model/cpu_model.hpp"

#include <gmock/gmock.h>

#include "analysis/power_model/calibration.hpp"
#include "analysis/power_model/power_curve.hpp"
#include "base/error.hpp"

namespace jobwatt::analysis {
namespace {

TEST(CpuModel, IsFoundHoweverItsNameIsSpelled) {
  for (const char* name :
       {"Intel(R) Xeon(R) CPU E5-2620 v3 @ 2.40GHz", "xeon e5-2620v3", "E5-2620 V3"}) {
    EXPECT_EQ(listed_tdp(name), 85) << name;
  }
  EXPECT_EQ(listed_tdp("AMD EPYC 7763 64-Core Processor"), 280);
  EXPECT_EQ(listed_tdp("Intel(R) Xeon(R) Gold 5120 CPU @ 2.20GHz"), 105);
  EXPECT_EQ(listed_tdp("AMD EPYC"), std::nullopt);
  EXPECT_EQ(listed_tdp("Intel(R) Xeon(R) CPU @ 2.20GHz"), std::nullopt);
}

TEST(CpuModel, OneThatTheTableLacksGoesByItsKind) {
  EXPECT_EQ(typical_tdp("13th Gen Intel(R) Core(TM) i7-1370P", std::nullopt), 28);
  EXPECT_EQ(typical_tdp("AMD Ryzen 7 PRO 8840HS w/ Radeon 780M Graphics", std::nullopt), 35);
  EXPECT_EQ(typical_tdp("Intel(R) Xeon(R) Platinum 8999C", 36), 270);
  EXPECT_EQ(typical_tdp("Intel(R) Xeon(R) Platinum 8999C", std::nullopt), std::nullopt);
  EXPECT_EQ(cpu_class("Intel(R) Xeon(R) Gold 6338"), CpuClass::server);
  EXPECT_EQ(cpu_class("Intel(R) Xeon(R) Gold 6230"), CpuClass::older_server);
  EXPECT_EQ(cpu_class("Intel(R) Xeon(R) E-2288G"), CpuClass::client);
}

TEST(PowerCurve, AllCoresBusyIsFullLoadWithoutSmt) {
  EXPECT_DOUBLE_EQ(effective_load(32, 32, 32, usual_smt_weight), 1);
  EXPECT_DOUBLE_EQ(effective_load(32, 32, 64, usual_smt_weight), 0.8);
  EXPECT_DOUBLE_EQ(effective_load(99, 32, 64, usual_smt_weight), 1);
}

TEST(PowerCurve, TwoCoresOfALaptopDoNotReachATdpThatIncludesGraphics) {
  const auto full_watts = [](int cores) {
    return power_curve_of({.model = "Core i5-3320M", .cores = cores, .threads = 4}, {})
        .value()
        .full_watts;
  };
  EXPECT_DOUBLE_EQ(full_watts(2), 1.12 * 18);
  EXPECT_DOUBLE_EQ(full_watts(0), 1.12 * 35);
}

TEST(Calibration, FindsTheCurveAndRefusesAMeterThatIgnoresTheLoad) {
  const CpuCalibration fit = fit_calibration(std::vector<LoadPoint>{{0, 40}, {0.25, 90}, {1, 140}});
  EXPECT_THAT((std::array{fit.idle_watts, fit.full_watts, fit.exponent}),
              testing::ElementsAre(40, 140, 0.5));
  EXPECT_THROW(fit_calibration(std::vector<LoadPoint>{{0, 90}, {1, 91}}), Error);
  EXPECT_THROW(fit_calibration(std::vector<LoadPoint>{{0.7, 90}, {1, 120}}), Error);
}

}  // namespace
}  // namespace jobwatt::analysis
