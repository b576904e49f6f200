#include <algorithm>
#include <random>

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "formats/paraver/host_matching.hpp"
#include "formats/paraver/labels.hpp"
#include "formats/paraver/record_sorter.hpp"
#include "formats/paraver/task_log.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::formats::paraver {
namespace {

using testing::ElementsAre;

std::string respelled(const std::string& after_date) {
  const std::string date = "#Paraver (31/01/26 at 09:00):";
  return TraceLayout::parse(date + after_date).header().substr(date.size());
}

TEST(TraceLayout, ReadsEveryWritersHeader) {
  EXPECT_EQ(respelled("50_ns:2(3,4):1:2(3:1,4:2),0"), "50_ns:2(3,4):1:2(3:1,4:2),0\n");
  EXPECT_EQ(respelled("50:0:2:1(8:1):1(8:2)"), "50:2(1,1):2:1(8:1):1(8:2),0\n");
  for (const std::string separator : {",", ":", ",3:", ",3,"}) {
    EXPECT_EQ(respelled("50_ms:1(2):2:1(1:1)" + separator + "2(1:1,5:1),3"),
              "50_ms:1(2):2:1(1:1):2(1:1,5:1),0\n");
  }
}

TEST(TraceLayout, RefusesACutOrImpossibleHeader) {
  const std::string whole = "50_ns:2(3,4):2:1(3:1),1(4:2)";
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(respelled(whole.substr(0, length)), Error) << length;
  }
  for (const char* header : {"50:0:1:1(99999999999:1)", "50:0:1:1(1:1)\r1:0", "50:0:0:"}) {
    EXPECT_THROW(respelled(header), Error) << header;
  }
}

TEST(TraceLayout, NamesStayInPlaceWhenSomeAreMissing) {
  TraceLayout layout = TraceLayout::parse("#Paraver (x):1:1(1):1:1(2:1)");
  layout.take_names("LEVEL THREAD SIZE 1\nmain\n\nLEVEL NODE SIZE 9\nn1\nn2");
  layout.add_thread(layout.add_task(layout.add_application("ours"), 1, "n1"), "two\nlines");
  EXPECT_THAT(layout.rows(), testing::EndsWith("SIZE 3\nmain\nTHREAD 1.1.2\ntwo lines\n"));
  EXPECT_THAT(layout.rows(), testing::HasSubstr("LEVEL NODE SIZE 1\nn1\n\n"));
}

TEST(Labels, TypesShareTheirValuesUntilTheNextSection) {
  const EventLabels labels = parse_labels(
      "STATES\n1 Running\nEVENT_TYPE\n0\t7\tA b\n9  8 c\nPRECISION 2\nVALUES\n1  one\n\n"
      "GRADIENT_NAMES\n2 Gradient\n");
  ASSERT_EQ(labels.size(), 2);
  EXPECT_EQ(labels.at(7).name, "A b");
  EXPECT_THAT(labels.at(7).values, ElementsAre(testing::Pair(1, "one")));
  EXPECT_EQ(labels.at(8).values, labels.at(7).values);
}

TEST(HostMatching, TakesTheClosestSpellingAndNeverGuesses) {
  TraceLayout layout;
  for (const char* name :
       {"a-ib0", "gpu-a", "gpu-b", "node-2", "b", "b.y", "10.0.0.2", "c:43001", "localhost"}) {
    layout.add_node(name);
  }
  EXPECT_THAT(match_hosts(layout, {"a.x", "gpu-a", "node", "b.x", "b.y", "10.0.0.1", "c-opa"}, ""),
              ElementsAre("a.x", "gpu-a", "", "", "", "b.y", "", "c-opa", ""));
  EXPECT_THAT(match_hosts(layout, {"a"}, "a-ib0=, b = a"),
              ElementsAre("", "", "", "", "a", "", "", "", "a"));
}

TEST(RecordSorter, IsStableInAnyAmountOfMemory) {
  const ScratchFolder folder;
  std::minstd_rand random(1);
  std::vector<std::pair<RecordSorter::Key, std::string>> records;
  records.reserve(20000);
  for (int i = 0; i < 20000; ++i) {
    const std::size_t padding = i % 5000 == 0 ? 700'000 : random() % 40;
    records.push_back(
        {{random() % 500, random() % 2}, std::to_string(i) + std::string(padding, '.')});
  }
  auto expected = records;
  std::ranges::stable_sort(expected, {}, &decltype(records)::value_type::first);
  for (const std::size_t memory : {2'000, 300'000, 30'000'000}) {
    RecordSorter sorter(folder.path(), memory);
    for (const auto& [key, bytes] : records) sorter.add(key, bytes);
    decltype(records) sorted;
    while (const auto* record = sorter.next()) sorted.emplace_back(record->key, record->bytes);
    EXPECT_TRUE(sorted == expected) << memory;
    EXPECT_EQ(sorter.next(), nullptr);
  }
  EXPECT_TRUE(list_folder(folder.path()).empty());
}

TEST(TaskLog, GivesEachNodeItsOwnEdgesInOrder) {
  const ScratchFolder folder;
  TaskLog log(folder.path());
  for (int i = 99'999; i >= 0; --i) log.add(i % 2, {Nanos(i), i});
  log.close();
  std::int64_t expected = 1;
  for (TaskLog::Cursor cursor(log, 1); const TaskEdge* edge = cursor.peek(); cursor.pop()) {
    ASSERT_EQ(edge->type, std::exchange(expected, expected + 2));
  }
  EXPECT_EQ(expected, 100'001);
  EXPECT_EQ(TaskLog::Cursor(log, 2).peek(), nullptr);
}

}  // namespace
}  // namespace jobwatt::formats::paraver
