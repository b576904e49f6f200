#include "recording/marks.hpp"

#include <gmock/gmock.h>

namespace jobwatt::recording {
namespace {

using namespace std::string_view_literals;

Marks every_kind_of_mark() {
  const ProcessMarks news{.process = 7,
                          .ended = true,
                          .busiest = 30ns,
                          .unmarked_moments = 5,
                          .edges = 9,
                          .uses = {{1, 2, -3ns}},
                          .counters = {{4, 2, -1, 2, 1, 2, 2, 2, Instant(20ns)}},
                          .timelines = {{4, 8, {{6ns, 1, true}}}}};
  return {.source = "s",
          .paths = {{1, {0, "r"}}},
          .counters = {{2, {"c", CounterType::int64}}},
          .processes = {{7, {9, "k", 3, std::vector<std::string>{"g"}}}},
          .ticks = {{Instant(10ns), Instant(50ns), {news}}},
          .problems = {{"p", "m", 1}}};
}

TEST(MarksFrame, KeepsTheLayoutThatOldRecordingsHave) {
  constexpr auto payload =
      "\1s"
      "\1\1\0\1r"
      "\1\2\1c\1"
      "\1\7\x12\1k\1\6\1\1\1g"
      "\1\x14\x64\1\7\1\x3c\5\x09"
      "\1\1\2\5"
      "\1\4\2\1\x40\1\x40\x40\x40\x28"
      "\1\4\x08\1\x0c\1\1"
      "\1\1p\1m\1"sv;
  EXPECT_EQ(encode_marks(every_kind_of_mark()), payload);
  const auto extended = decode_marks(std::string(payload) + "from a later release");
  ASSERT_TRUE(extended);
  EXPECT_EQ(encode_marks(*extended), payload);
}

TEST(MarksFrame, IsRefusedIfCutOrIfItLeavesANumberUnexplained) {
  const std::string payload = encode_marks(every_kind_of_mark());
  for (std::size_t size = 0; size < payload.size(); ++size) {
    EXPECT_FALSE(decode_marks(payload.substr(0, size))) << size;
  }
  const std::vector<void (*)(Marks&)> spoilers{
      [](Marks& marks) { marks.paths.clear(); }, [](Marks& marks) { marks.counters.clear(); },
      [](Marks& marks) { marks.processes.clear(); },
      [](Marks& marks) { marks.paths[1].parent = 1; },
      [](Marks& marks) { marks.ticks[0].end = Instant::max(); }};
  for (const auto spoil : spoilers) {
    Marks marks = every_kind_of_mark();
    spoil(marks);
    EXPECT_FALSE(decode_marks(encode_marks(marks)));
  }
}

}  // namespace
}  // namespace jobwatt::recording
