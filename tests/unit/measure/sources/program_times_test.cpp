#include "measure/sources/job/program_times.hpp"

#include <unistd.h>

#include <array>
#include <thread>

#include <gmock/gmock.h>

#include "measure/sources/common/describe.hpp"

namespace jobwatt::measure {
namespace {

TEST(ProgramTimes, TwoReadingsInQuickSuccessionDoNotMakeAProcessIdle) {
  ProgramTimes times({});
  Sample sample;
  LiveProcess process{.pid = getpid(), .comm = "solver"};
  process.stat.start_ticks = BootClock::now().time_since_epoch() / clock_tick();
  process.stat.own_ticks = 10s / clock_tick();
  const std::array<const LiveProcess*, 1> living{&process};

  times.update({}, 0s, sample);
  times.update(living, 10s, sample);
  times.update(living, 10s, sample);
  std::this_thread::sleep_for(100ms);
  times.update({}, 10s + 100ms, sample);

  std::vector<std::string> programs;
  for (const std::string& payload : sample.take_profiles()) {
    const recording::Profile profile = recording::decode_profile(payload).value();
    for (const auto& [number, function] : profile.functions) programs.push_back(function.name);
  }
  EXPECT_THAT(programs, testing::ElementsAre("solver"));
}

}  // namespace
}  // namespace jobwatt::measure
