#include "measure/sampler/recorder.hpp"

#include <gmock/gmock.h>

#include "measure/sampler/plan.hpp"

namespace jobwatt::measure {
namespace {

TEST(Recorder, ASeriesThatAppearsLateLeavesEarlierRowsWhole) {
  Recorder recorder;
  const Recorder::Group group = recorder.new_group();
  recorder.describe(group, {}, std::vector<recording::Series>(1));
  recorder.add(group, Instant(1s), std::vector<std::int64_t>{10});
  recorder.describe(group, {}, std::vector<recording::Series>(1));
  recorder.add(group, Instant(2s), std::vector<std::int64_t>{11, 20});
  Recorder::Batch batch;
  recorder.take(after(0s), batch);
  EXPECT_THAT(batch.blocks,
              testing::ElementsAre(
                  recording::Block{{Instant(1s)}, {recording::SeriesId{0}}, {10}},
                  recording::Block{
                      {Instant(2s)}, {recording::SeriesId{0}, recording::SeriesId{1}}, {11, 20}}));
}

TEST(Recorder, WhatWaitsForHungStorageIsBoundedAndTheLossIsNoted) {
  Recorder recorder;
  const Recorder::Group group = recorder.new_group();
  recorder.describe(group, {}, std::vector<recording::Series>(1000));
  const std::vector<std::int64_t> row(1000);
  for (int tick = 0; tick < 2000; ++tick) recorder.add(group, Instant(tick * 1ms), row);
  Recorder::Batch batch;
  recorder.take(after(0s), batch);
  EXPECT_LE(batch.blocks.at(0).values.size(), recording::max_readings_per_frame);
  ASSERT_EQ(batch.events.size(), 1);
  EXPECT_EQ(std::get<recording::Notice>(batch.events[0]).code, "readings-dropped");
}

TEST(ReadingPeriod, IsNoFasterThanUpdatesAndNoSlowerThanWraps) {
  const std::vector<recording::Series> zen{
      {.scale = 1e-6, .range = 65532610987, .limit = 1500, .update_period = 1ms}};
  const std::vector<recording::Series> cray{{.update_period = 100ms}};
  EXPECT_EQ(reading_period({}, Pace::energy, zen), 100ms);
  EXPECT_EQ(reading_period({}, Pace::resource, cray), 1s);
  EXPECT_EQ(reading_period({.period = 1ms}, Pace::energy, zen), 1ms);
  EXPECT_EQ(reading_period({.period = 1ms}, Pace::energy, cray), 100ms);
  EXPECT_LT(reading_period({.period = 1h}, Pace::energy, zen), 11s);
}

}  // namespace
}  // namespace jobwatt::measure
