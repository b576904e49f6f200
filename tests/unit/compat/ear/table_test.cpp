#include <gmock/gmock.h>

#include "base/error.hpp"
#include "compat/ear/node_work.hpp"
#include "compat/ear/row_reader.hpp"
#include "formats/common/typed_number.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::compat::ear {
namespace {

using formats::CsvCursor;
using formats::TypedNumber;
using testing::ElementsAre;

TEST(TypedNumber, HasEveryMeaningThatItsSpellingAllows) {
  const auto meanings = [](std::string_view cell) {
    const TypedNumber number = TypedNumber::of(cell);
    return number.by_point.value_or("-") + " | " + number.by_comma.value_or("-");
  };
  EXPECT_EQ(meanings("1,234"), "1234 | 1.234");
  EXPECT_EQ(meanings("0,234"), "- | 0.234");
  EXPECT_EQ(meanings("1.234,5"), "- | 1234.5");
  EXPECT_EQ(meanings("\u22121'234.5"), "-1234.5 | -");
  EXPECT_EQ(meanings("1,5E+03"), "- | 1.5E+03");
  for (const char* text : {"", "12,34,5", "08.08.2025", "5 W", "1.5,2", "nan"}) {
    EXPECT_EQ(meanings(text), "- | -") << text;
  }
}

TEST(CsvCursor, OnlyQuotesAroundAWholeCellAreQuotes) {
  CsvCursor cursor("\"a;\"\"b\"\"\nc\" ; \"d\"e;\n\"open;f");
  ASSERT_TRUE(cursor.next(';'));
  EXPECT_THAT(cursor.cells(), ElementsAre("a;\"b\"\nc", "\"d\"e", ""));
  ASSERT_TRUE(cursor.next(';'));
  EXPECT_THAT(cursor.cells(), ElementsAre("\"open", "f"));
  EXPECT_EQ(cursor.line(), 3);
  EXPECT_FALSE(cursor.next(';'));
}

TEST(RowReader, NoCutOfAFileGivesAPartOfARowsEnergyInSilence) {
  const std::string text =
      "NODENAME;JOBID;STEPID;APPID;JOBNAME;START_TIME;TIME_SEC;DC_NODE_POWER_W;GPU0_POWER_W\n"
      "n1;7;0;11;\"a;b\";1750000000;20,5;200;50\n"
      "JOBID,STEPID,APPID,NODENAME,DC_NODE_POWER_W,TIMESTAMP,ELAPSED\n"
      "7,0,11,n1,210.25,1750000010,10\n";
  const ScratchFolder folder;
  int whole = 0;
  for (std::size_t length = 0; length <= text.size(); ++length) {
    std::map<std::int64_t, JobRows> jobs;
    try {
      jobs = read_jobs({folder.write("cut.csv", text.substr(0, length))});
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("cut.csv"));
    }
    if (jobs.empty()) continue;
    const NodeWork work(jobs.at(7).at("n1"));
    const bool is_right = std::abs(integral(work.node_watts()) - 4100) < 1e-6;
    EXPECT_TRUE(is_right || !work.notices().empty()) << length;
    whole += is_right ? 1 : 0;
  }
  EXPECT_GT(whole, 50);
}

}  // namespace
}  // namespace jobwatt::compat::ear
