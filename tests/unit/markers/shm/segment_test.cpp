#include <cstring>
#include <limits>
#include <map>
#include <random>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "markers/shm/mapping.hpp"
#include "markers/shm/segment_reader.hpp"
#include "markers/shm/thread_writer.hpp"
#include "markers/shm/tick_clock.hpp"

namespace jobwatt::markers {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// One writer and its reader, on a clock that the test sets.
class Channel : public testing::Test {
 protected:
  using CallsAndNs = std::pair<std::uint64_t, std::int64_t>;

  Channel() {
    segment->ready.set(magic);
    segment->threads_used = 1;
  }
  ~Channel() override {
    ThreadWriter::destroy(writer);
    names->regions.clear();
    names->counters.clear();
  }

  std::uint32_t region(const std::string& name) { return names->regions.intern(name, 0); }
  void begin(const std::string& name, Ticks at) {
    writer->begin(region(name), [&] { return origin + at; });
  }
  void end(const std::string& name, Ticks at) { writer->end(region(name), origin + at); }

  bool read(const TickSpan& span) {
    const std::optional<SegmentReading> reading = reader.read(span);
    if (!reading) return false;
    for (const ProblemReading& found : reading->problems) problems[found.problem] += found.count;
    latest = reading->threads.empty() ? ThreadReading() : reading->threads[0];
    for (const NewPath& path : latest.new_paths) {
      path_names.push_back(path_names[path.parent] + '/' + path.region);
    }
    for (const PathChange& change : latest.changes) {
      totals[path_names[change.path]].first += change.calls;
      totals[path_names[change.path]].second += change.ns;
    }
    return true;
  }
  bool read(Ticks at) { return read({origin + std::exchange(read_at, at), origin + at, origin}); }

  MappedSegment segment{map_segment(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1)};
  std::unique_ptr<NameTables> names = std::make_unique<NameTables>();
  ThreadWriter* writer = ThreadWriter::create(*segment, 0, *names);
  SegmentReader reader{*segment};
  Ticks origin = monotonic_ns();
  Ticks read_at = 0;
  ThreadReading latest;
  std::vector<std::string> path_names{""};
  std::map<std::string, CallsAndNs> totals;
  std::map<Problem, std::uint64_t> problems;
};

TEST_F(Channel, AnOpenRegionCountsUpToEachRead) {
  begin("outer", 100);
  begin("inner", 300);
  ASSERT_TRUE(read(640));
  EXPECT_THAT(totals,
              ElementsAre(Pair("/outer", Pair(1, 200)), Pair("/outer/inner", Pair(1, 340))));
  EXPECT_EQ(latest.marked_moments, ~std::uint64_t{0} << 10);
  end("inner", 700);
  end("outer", 800);
  ASSERT_TRUE(read(1280));
  EXPECT_THAT(totals,
              ElementsAre(Pair("/outer", Pair(1, 300)), Pair("/outer/inner", Pair(1, 400))));
  EXPECT_EQ(latest.marked_moments, 0xffff);
  ASSERT_EQ(latest.events.size(), 2);
  EXPECT_EQ(latest.events[0].ns, 60);
}

TEST_F(Channel, AnEndThatIsWrittenLateIsTakenBack) {
  begin("a", 0);
  ASSERT_TRUE(read(500));
  end("a", 450);
  ASSERT_TRUE(read(1000));
  EXPECT_THAT(totals, ElementsAre(Pair("/a", Pair(1, 450))));
}

TEST_F(Channel, ARegionLeftOpenEndsWithItsProcess) {
  begin("a", 10);
  segment->exited_at.set(origin + 70);
  ASSERT_TRUE(read(1000));
  EXPECT_THAT(totals, ElementsAre(Pair("/a", Pair(1, 60))));
}

TEST_F(Channel, MutualRecursionMakesFewPaths) {
  for (Ticks level = 0; level < 1000; ++level) begin(level % 2 == 0 ? "a" : "b", level);
  for (Ticks level = 1000; level-- > 0;) end(level % 2 == 0 ? "a" : "b", 1999 - level);
  ASSERT_TRUE(read(5000));
  EXPECT_THAT(totals, ElementsAre(Pair("/a", Pair(1, 2)), Pair("/a/b", Pair(500, 999)),
                                  Pair("/a/b/a", Pair(499, 998))));
  EXPECT_TRUE(problems.empty());
}

TEST_F(Channel, AMismatchedEndClosesWhatWasForgottenOrNothing) {
  begin("a", 0);
  begin("forgotten", 10);
  end("never begun", 15);
  end("a", 20);
  end("a", 25);
  begin("a", 30);
  end("a", 35);
  ASSERT_TRUE(read(100));
  EXPECT_THAT(totals, ElementsAre(Pair("/a", Pair(2, 15)), Pair("/a/forgotten", Pair(1, 10))));
  EXPECT_THAT(problems, ElementsAre(Pair(Problem::mismatched_end, 3)));
}

TEST_F(Channel, HandlesThatWereNeverGivenOutDoNothing) {
  for (const std::uint32_t id : {0U, 77U, 1U << 16, 0xffffffffU}) {
    writer->begin(id, monotonic_ns);
    writer->end(id, origin);
    writer->add(id, 1.0);
  }
  ASSERT_TRUE(read(100));
  EXPECT_TRUE(totals.empty() && problems.empty() && latest.counters.empty());
}

TEST_F(Channel, NestingPastTheLimitIsReportedAndUnwinds) {
  for (std::uint32_t level = 0; level < max_depth + 5; ++level) begin("a", 0);
  for (std::uint32_t level = 0; level < max_depth + 5; ++level) end("a", 10);
  ASSERT_TRUE(read(100));
  EXPECT_THAT(totals, ElementsAre(Pair("/a", Pair(max_depth, 10))));
  EXPECT_THAT(problems, ElementsAre(Pair(Problem::too_deep, 5)));
}

TEST_F(Channel, PathsPastTheLimitKeepTheirCalls) {
  constexpr int side = 70;
  for (int pair = 0; pair < side * side; ++pair) {
    const std::string outer = "outer" + std::to_string(pair / side);
    const std::string inner = "inner" + std::to_string(pair % side);
    begin(outer, 0), begin(inner, 0), end(inner, 0), end(outer, 0);
  }
  ASSERT_TRUE(read(100));
  std::uint64_t calls = 0;
  for (const auto& [path, figures] : totals) calls += figures.first;
  EXPECT_EQ(calls, 2 * side * side);
  EXPECT_THAT(problems, ElementsAre(Pair(Problem::too_many_nestings, side * side - max_nestings)));
}

TEST_F(Channel, ThreadsThatRaceForNamesAgreeUpToTheLimit) {
  std::array<std::vector<std::uint32_t>, 4> ids;
  {
    std::vector<std::jthread> threads;
    threads.reserve(ids.size());
    for (auto& own : ids) {
      threads.emplace_back([&] {
        while (own.size() < max_regions) own.push_back(region(std::to_string(own.size())));
      });
    }
  }
  EXPECT_THAT(ids, testing::Each(ids[0]));
  EXPECT_EQ(std::set(ids[0].begin(), ids[0].end()).size(), max_regions);
  EXPECT_EQ(region("one more"), 0);
}

TEST_F(Channel, TotalsDoNotWrapAndRefuseWhatIsNotFinite) {
  const std::uint32_t counter = names->counters.intern("a:b:c", 1);
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  for (int times = 0; times < 3; ++times) writer->add(counter, most);
  writer->add(counter, std::numeric_limits<double>::quiet_NaN());
  ASSERT_TRUE(read(100));
  ASSERT_EQ(latest.counters.size(), 1);
  EXPECT_EQ(latest.counters[0].whole, most);
  EXPECT_EQ(latest.counters[0].real, 0x1p64);
  EXPECT_THAT(problems, ElementsAre(Pair(Problem::not_finite, 1)));
}

TEST_F(Channel, CallsAndTimesStayExactUnderAWriterThatNeverRests) {
  constexpr std::uint64_t calls = 300'000;
  TickClock clock;
  std::int64_t spent = 0;
  std::atomic<bool> done = false;
  const std::jthread job([&, id = region("a")] {
    for (std::uint64_t call = 0; call < calls; ++call) {
      const Ticks start = monotonic_ns();
      writer->begin(id, [&] { return start; });
      const Ticks stop = monotonic_ns();
      writer->end(id, stop);
      spent += static_cast<std::int64_t>(stop - start);
    }
    done = true;
  });
  std::uint64_t events = 0;
  for (bool last = false; !last;) {
    last = done;
    clock.advance();
    ASSERT_TRUE(read(clock.span(TickSource::monotonic_ns)));
    ASSERT_TRUE(std::ranges::is_sorted(latest.events, {}, &PathEvent::ns));
    events += latest.events.size() + latest.lost_events;
  }
  EXPECT_THAT(totals, ElementsAre(Pair("/a", Pair(calls, spent))));
  EXPECT_EQ(events, 2 * calls);
}

TEST_F(Channel, AScribbledWordIsRefusedOrGivesFiguresWithinBounds) {
  begin("a", 0), begin("b", 10), end("b", 20);
  writer->set(names->counters.intern("a:b:c", 3), 1, origin);
  ThreadSlot& slot = segment->threads[0];
  const std::vector<std::pair<void*, std::size_t>> targets{
      {segment.get(), offsetof(Segment, region_names)},
      {&segment->region_names[region("a")], 8},
      {&slot, offsetof(ThreadSlot, ring) + 3 * sizeof(RingEvent)},
      {slot.counters.data(), sizeof(CounterCell)},
      {slot.paths.data(), 3 * sizeof(PathCell)}};
  std::mt19937_64 random(1);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const auto [start, size] = targets[trial % targets.size()];
    char* word = static_cast<char*>(start) + random() % (size / 4 - 1) * 4;
    const std::uint64_t garbage = random() >> random() % 64;
    std::array<char, sizeof garbage> saved{};
    std::memcpy(saved.data(), word, saved.size());
    std::memcpy(word, &garbage, sizeof garbage);
    const auto reading = SegmentReader(*segment).read({origin, origin + 100, origin});
    std::memcpy(word, saved.data(), saved.size());
    refused += reading ? 0 : 1;
    if (!reading) continue;
    for (const ThreadReading& thread : reading->threads) {
      for (const PathEvent& event : thread.events) ASSERT_LE(event.path, thread.new_paths.size());
      ASSERT_LT(std::abs(thread.marked_ns), 2 * (monotonic_ns() - origin) + 1'000'000'000);
    }
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace jobwatt::markers
