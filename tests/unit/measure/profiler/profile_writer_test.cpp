#include "measure/profiler/profile_writer.hpp"

#include <gtest/gtest.h>

namespace jobwatt::measure::profiler {
namespace {

TEST(ProfileWriter, KeepsManyStacksSmallAndTheirTotalsRight) {
  constexpr std::uint32_t stacks = 2000;
  constexpr int seconds = 200;
  StackNumbers numbers(recording::max_functions);
  const Instant origin = BootClock::now();
  ProfileWriter writer(numbers, {origin, 100ms}, 10ms);
  std::map<std::uint32_t, double> written;
  std::size_t late_bytes = 0;
  for (int second = 1; second <= seconds; ++second) {
    for (std::uint32_t stack = 1; stack <= stacks; ++stack)
      writer.add(origin + 1s * second - 400us * stack, stack, {});
    const std::string payload = writer.take(origin + 1s * second, second == seconds);
    late_bytes += second > seconds / 2 ? payload.size() : 0;
    const recording::Profile profile =
        recording::decode_profile(payload).value_or(recording::Profile());
    for (const recording::ProfileTick& tick : profile.ticks) {
      for (const auto& [stack, count] : tick.cpu) written[stack] += static_cast<double>(count);
    }
  }
  EXPECT_LT(late_bytes / (seconds / 2), 1200U);
  ASSERT_EQ(written.size(), stacks);
  for (const auto& [stack, count] : written) ASSERT_NEAR(count, seconds, 64) << stack;
}

}  // namespace
}  // namespace jobwatt::measure::profiler
