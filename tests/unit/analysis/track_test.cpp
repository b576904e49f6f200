#include "analysis/track.hpp"

#include <gmock/gmock.h>

#include "simulated_node.hpp"

namespace jobwatt::analysis {
namespace {

using Readings = std::vector<std::pair<double, std::int64_t>>;

recording::Series joule_counter(std::int64_t range = 0) {
  return {.quantity = "energy", .is_counter = true, .range = range, .limit = 1000, .period = 1s};
}

Track track_of(const recording::Series& series, const Readings& readings) {
  Track track(series);
  for (const auto& [seconds, raw] : readings) {
    track.add({{SimulatedNode::at(seconds)}, {recording::SeriesId{}}, {raw}}, 0, {});
  }
  track.close();
  return track;
}

auto amounts_to(double value, double missing_s) {
  return testing::FieldsAre(testing::DoubleNear(value, 1e-6), testing::DoubleNear(missing_s, 1e-6));
}

Integral over(const Track& track, double from, double to) {
  return track.between({SimulatedNode::at(from), SimulatedNode::at(to)});
}

TEST(Track, InterpolatesInsideAndKnowsNothingOutside) {
  const Track track = track_of(joule_counter(), {{1, 0}, {2, 100}, {3, 400}});
  EXPECT_THAT(over(track, 1.5, 2.5), amounts_to(200, 0));
  EXPECT_THAT(over(track, 0, 5), amounts_to(400, 3));
}

TEST(Track, UndoesEveryWrap) {
  const Track track = track_of(joule_counter(2000), {{0, 1900}, {1, 700}, {2, 1500}, {3, 300}});
  EXPECT_THAT(over(track, 0, 3), amounts_to(2400, 0));
}

TEST(Track, AStepBackWithNoRangeIsAReset) {
  const Track track = track_of(joule_counter(), {{0, 500}, {1, 600}, {2, 590}, {3, 690}});
  EXPECT_THAT(over(track, 0, 3), amounts_to(200, 1));
  EXPECT_EQ(track.faults().resets, 1);
}

TEST(Track, AResetIsNotTakenForAWrap) {
  const Track track = track_of(joule_counter(262143), {{0, 90000}, {1, 90100}, {2, 40}, {3, 140}});
  EXPECT_THAT(over(track, 0, 3), amounts_to(200, 1));
  EXPECT_EQ(track.faults().resets, 1);
}

TEST(Track, OneWildReadingCostsItsTwoIntervals) {
  const Track track = track_of(joule_counter(), {{0, 0}, {1, 100}, {2, 99999}, {3, 300}, {4, 400}});
  EXPECT_THAT(over(track, 0, 4), amounts_to(200, 2));
  EXPECT_EQ(track.faults().impossible, 1);
}

TEST(Track, ASuspensionIsBridgedOnlyIfNoWrapCanHideInIt) {
  EXPECT_THAT(over(track_of(joule_counter(65532), {{0, 0}, {60, 6000}}), 0, 60),
              amounts_to(6000, 0));
  const Track slept = track_of(joule_counter(65532), {{0, 0}, {1, 100}, {3601, 900}, {3602, 1000}});
  EXPECT_THAT(over(slept, 0, 3602), amounts_to(200, 3600));
  EXPECT_EQ(slept.faults().unread, 3600s);
}

TEST(Track, ACounterIsStuckAfterTenUpdatesAndASecond) {
  const Readings readings{{-1, 0}, {0, 100}, {1, 200}, {2, 200}, {3, 200}, {4, 300}};
  const Track fast = track_of(joule_counter(), readings);
  EXPECT_THAT(over(fast, 0, 4), amounts_to(200, 2));
  EXPECT_EQ(fast.faults().stuck, 2s);

  recording::Series slow = joule_counter();
  slow.update_period = 1s;
  EXPECT_THAT(over(track_of(slow, readings), 0, 4), amounts_to(200, 0));
}

TEST(Track, AStuckCounterThatCatchesUpLosesNothing) {
  const Track track = track_of(joule_counter(), {{0, 0}, {9.9, 0}, {10, 2000}});
  EXPECT_THAT(over(track, 0, 10), amounts_to(2000, 0));
  // A step that is possible in one interval, but far beyond what the counter did before.
  const Track modest = track_of(joule_counter(), {{0, 0}, {0.5, 25}, {1, 50}, {2.9, 50}, {3, 150}});
  EXPECT_THAT(over(modest, 1, 2), amounts_to(50, 0));
}

TEST(Track, ACounterThatWasStuckFromTheStartIsNotTakenForASlowOne) {
  const Track track = track_of(joule_counter(), {{0, 0}, {3, 0}, {4, 100}, {5, 200}, {6, 300}});
  EXPECT_THAT(over(track, 0, 6), amounts_to(300, 3));
  EXPECT_EQ(track.faults().stuck, 3s);
}

TEST(Track, AFailedReadIsBridgedByACounterAndMissingFromAGauge) {
  const Readings readings{{0, 100}, {1, 200}, {2, recording::no_reading}, {3, 400}, {4, 500}};
  EXPECT_THAT(over(track_of(joule_counter(), readings), 0, 4), amounts_to(400, 0));
  const recording::Series gauge{.quantity = "power", .limit = 1000, .period = 1s};
  EXPECT_THAT(over(track_of(gauge, readings), 0, 4), amounts_to(150 + 450, 2));
}

TEST(Track, AGaugeIsNotIntegratedAcrossASilenceOrAnImpossibleValue) {
  const recording::Series gauge{.quantity = "power", .limit = 1000, .period = 1s};
  EXPECT_THAT(over(track_of(gauge, {{0, 10}, {1, 10}, {61, 10}}), 0, 61), amounts_to(10, 60));
  EXPECT_THAT(over(track_of(gauge, {{0, 10}, {1, 10}, {2, 65535}, {3, 10}}), 0, 3),
              amounts_to(10, 2));
}

}  // namespace
}  // namespace jobwatt::analysis
