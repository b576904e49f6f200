#include "measure/sources/parsec/totals.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "made_segment.hpp"

namespace jobwatt::measure::parsec {
namespace {

class ParsecTotals : public testing::Test {
 protected:
  /// Unit 0's total once this is its value. `opened` stands for the time of the file.
  template <class Number>
  recording::CounterValue after(char type, Number value, int version = 1, Nanos opened = 0s) {
    Snapshot now = MadeSegment(one_property(type), version).with(0, 0, value).read();
    now.modified = WallTime(opened);
    totals.add(std::move(now), names, marks);
    for (const recording::CounterValue& each : totals.release()) {
      if (each.thread == 0) total = each;
    }
    return total;
  }

  std::map<std::string, std::uint64_t> problems() const {
    std::map<std::string, std::uint64_t> counts;
    for (const recording::MarkProblem& problem : marks.problems)
      counts[problem.code] = problem.count;
    return counts;
  }

  CounterTotals totals;
  NodeNames names{std::vector<std::string>()};
  recording::Marks marks;
  recording::CounterValue total;
};

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;

TEST_F(ParsecTotals, AddsAcrossVersionsEvenIfNothingFell) {
  EXPECT_EQ(after('i', 5).whole, 5);
  EXPECT_EQ(after('i', 8, 2).whole, 13);
  EXPECT_EQ(after('i', 9, 2).whole, 14);
  EXPECT_EQ(after('i', 1, 5).whole, 15);
  EXPECT_THAT(problems(), ElementsAre(Pair("parsec-reset", 4)));
}

TEST_F(ParsecTotals, TellsANewProgramFromANegativeAmount) {
  after('d', 5.0);
  EXPECT_EQ(after('d', 4.0).real, 4);
  EXPECT_EQ(after('d', 6.0, 1, 1s).real, 6);
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_EQ(after('d', 1.0, 1, 2s).real, 7);
}

TEST_F(ParsecTotals, UndoesWrapsOfInt32) {
  EXPECT_EQ(after('i', -3).whole, -3);
  EXPECT_THAT(problems(), IsEmpty());
  for (const std::int64_t truth : {2'000'000'000L, 3'000'000'000L, 6'500'000'000L}) {
    EXPECT_EQ(after('i', static_cast<std::int32_t>(truth)).whole, truth);
  }
  EXPECT_THAT(problems(), ElementsAre(Key("parsec-wrapped")));
}

TEST_F(ParsecTotals, OutgrowsInt64) {
  after('q', INT64_MAX);
  const recording::CounterValue sum = after('q', INT64_MAX, 2);
  EXPECT_EQ(static_cast<double>(sum.whole) + sum.real, 0x1p64);
}

TEST_F(ParsecTotals, KeepsTheLastNumber) {
  after('d', 2.0);
  EXPECT_EQ(after('d', std::nan("")).real, 2);
  EXPECT_THAT(problems(), ElementsAre(Key("parsec-not-finite")));
}

TEST_F(ParsecTotals, LeavesOutTypesThatParsecNeverWrites) {
  totals.add(MadeSegment(one_property('x')).read(), names, marks);
  EXPECT_THAT(totals.release(), IsEmpty());
}

}  // namespace
}  // namespace jobwatt::measure::parsec
