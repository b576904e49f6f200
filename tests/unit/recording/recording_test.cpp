#include <limits>
#include <random>

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "recording/json_payloads.hpp"
#include "recording/reader.hpp"

namespace jobwatt::recording {
namespace {

struct Collector : RecordSink {
  void describe(const Description& description) override { descriptions.push_back(description); }
  void note(const Event& event) override { events.push_back(event); }
  void take(std::span<const Block> more) override {
    blocks.insert(blocks.end(), more.begin(), more.end());
  }

  Damage read(std::string_view bytes, std::size_t piece = 1 << 20) {
    RecordingReader reader(*this);
    for (std::size_t at = 0; at < bytes.size(); at += piece) reader.feed(bytes.substr(at, piece));
    return reader.finish();
  }

  std::vector<Description> descriptions;
  std::vector<Event> events;
  std::vector<Block> blocks;
};

/// Constant, steady, noisy or wild columns, with and without holes.
Block random_block(std::mt19937_64& random) {
  Block block;
  const std::size_t ticks = 1 + random() % 40;
  const std::int64_t unit = random() % 2 == 0 ? 1 : 1000;
  for (std::size_t tick = 0; tick < ticks; ++tick) {
    block.times.emplace_back(Nanos(unit * static_cast<std::int64_t>(1000 * tick + random() % 900)));
  }
  for (std::size_t column = random() % 6; column > 0; --column) {
    block.series.push_back(static_cast<SeriesId>(random() % 3000));
  }
  block.values.resize(ticks * block.series.size());
  for (std::size_t column = 0; column < block.series.size(); ++column) {
    const std::uint64_t step = random() % 3 == 0 ? 0 : random() >> random() % 64;
    const std::uint64_t noise = 1 + random() % 3 * (random() >> (2 + random() % 62));
    const std::uint64_t holes = random() % 4;
    std::uint64_t value = random();
    for (std::size_t tick = 0; tick < ticks; ++tick) {
      value += step * (1 + random() % noise);
      block.values[tick * block.series.size() + column] =
          random() % 3 < holes ? no_reading : static_cast<std::int64_t>(value);
    }
  }
  return block;
}

std::string readings_frame(const std::vector<Block>& blocks) {
  std::string frame;
  append_frame(frame, FrameKind::readings, encode_readings(blocks));
  return frame;
}

TEST(Readings, AnyValuesComeBackExactly) {
  std::mt19937_64 random(1);
  ReadingsDecoder decoder;
  for (int trial = 0; trial < 3000; ++trial) {
    const std::vector<Block> blocks{random_block(random), random_block(random)};
    ASSERT_THAT(decoder.decode(encode_readings(blocks)), testing::ElementsAreArray(blocks))
        << trial;
  }
}

TEST(Readings, TheExtremesComeBackExactly) {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  const std::vector<Block> blocks{{{Instant(1ns), Instant(2ns), Instant(3ns)},
                                   {SeriesId{0}, SeriesId{~0U}},
                                   {most, -1, -most, most, most, -1}}};
  EXPECT_THAT(ReadingsDecoder().decode(encode_readings(blocks)), testing::ElementsAreArray(blocks));
}

TEST(Readings, GarbageIsRefusedOrStaysWithinTheLimit) {
  std::mt19937_64 random(2);
  ReadingsDecoder decoder;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string payload = encode_readings(std::vector{random_block(random)});
    for (int hit = 0; hit < 3; ++hit)
      payload[random() % payload.size()] = static_cast<char>(random());
    for (const Block& block : decoder.decode(payload)) {
      ASSERT_EQ(block.values.size(), block.times.size() * block.series.size());
      ASSERT_LE(block.values.size(), 2 * max_readings_per_frame);
    }
  }
}

class Frames : public testing::Test {
 protected:
  Frames() {
    std::mt19937_64 random(3);
    for (int i = 0; i < 4; ++i) {
      blocks_.push_back(random_block(random));
      bytes_ += readings_frame({blocks_.back()});
      ends_.push_back(bytes_.size());
    }
  }

  std::ptrdiff_t frames_before(std::size_t offset) const {
    return std::ranges::upper_bound(ends_, offset) - ends_.begin();
  }

  std::vector<Block> blocks_;
  std::string bytes_;
  std::vector<std::size_t> ends_;
};

TEST_F(Frames, MayArriveInPiecesOfAnySize) {
  Collector collector;
  const Damage damage = collector.read(bytes_, 1);
  EXPECT_EQ(collector.blocks, blocks_);
  EXPECT_EQ(damage.lost_bytes + damage.trailing_bytes, 0);
}

TEST_F(Frames, ACutAnywhereLeavesThoseBeforeIt) {
  for (std::size_t cut = 0; cut < bytes_.size(); ++cut) {
    Collector collector;
    const Damage damage = collector.read(bytes_.substr(0, cut));
    const std::ptrdiff_t whole = frames_before(cut);
    ASSERT_EQ(collector.blocks, std::vector(blocks_.begin(), blocks_.begin() + whole));
    ASSERT_EQ(damage.trailing_bytes, cut - (whole == 0 ? 0 : ends_[whole - 1]));
  }
}

TEST_F(Frames, AFlippedBitAnywhereCostsOneAndIsNoticed) {
  for (std::size_t hit = 0; hit < bytes_.size(); ++hit) {
    std::string damaged = bytes_;
    damaged[hit] = static_cast<char>(damaged[hit] ^ 1 << hit % 8);
    Collector collector;
    const Damage damage = collector.read(damaged, 100);
    std::vector<Block> expected = blocks_;
    expected.erase(expected.begin() + frames_before(hit));
    ASSERT_EQ(collector.blocks, expected) << hit;
    ASSERT_GT(damage.lost_bytes + damage.trailing_bytes, 0);
  }
}

TEST_F(Frames, WhatALaterReleaseAddsIsPassedOver) {
  std::string bytes;
  append_frame(bytes, static_cast<FrameKind>(77), std::string(5000, 'x'));
  append_frame(bytes, FrameKind::events,
               R"([{"type": "new"}, {"type": "notice", "code": "c", "message": "m", "new": 1}])");
  append_frame(bytes, FrameKind::description,
               R"({"format": 1, "devices": [{"name": "d", "kind": "new"}], "series": []})");
  Collector collector;
  EXPECT_EQ(collector.read(bytes + bytes_).lost_bytes, 0);
  EXPECT_EQ(collector.blocks, blocks_);
  ASSERT_EQ(collector.events.size(), 1);
  EXPECT_EQ(std::get<Notice>(collector.events[0]), (Notice{"c", "m"}));
  EXPECT_EQ(collector.descriptions.at(0).devices.at(0).kind, DeviceKind::other);
}

TEST(Descriptions, ANewerFormatIsRefusedByName) {
  EXPECT_THAT([] { decode_description(R"({"format": 2})"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("use a newer jobwatt")));
}

TEST(Descriptions, ComeBackWhole) {
  const Description written{
      .header = Header{.version = "1", .run = {.id = "r", .command = {"a b"}, .ranks = 4}},
      .devices = {{"grace", "module-0", DeviceKind::module, "GH200", "node", true, "nvml", 50}},
      .series = {
          {SeriesId{7}, {"s", "d", "energy", "J", 1e-6, true, 262143328850, 1500, 1ms, 1s}}}};
  const auto read = decode_description(encode_description(written));
  ASSERT_TRUE(read && read->header);
  EXPECT_EQ(read->devices, written.devices);
  EXPECT_EQ(read->series, written.series);
  EXPECT_EQ(read->header->run.command, written.header->run.command);
  EXPECT_EQ(read->header->run.ranks, 4);
  EXPECT_EQ(read->header->run.nodes, std::nullopt);
}

}  // namespace
}  // namespace jobwatt::recording
