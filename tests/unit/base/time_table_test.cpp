#include "base/time_table.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace jobwatt {
namespace {

std::string first_time_of(const std::string& text) {
  return format_utc(TimeTable::parse(text, "log").rows.front().time);
}

TEST(TimeTable, ReadsEverySpellingOfOneTime) {
  for (const std::string time :
       {"2024-03-25T13:00:00Z", "2024-03-25 14:00+01:00", "2024/03/25 13:00:00.000",
        "25.03.2024 13:00", "3/25/2024 1:00 PM", "25 Mar 2024 13:00 UTC", "25/03/24;13:00:00",
        "1711371600", "1711371600000"}) {
    EXPECT_EQ(first_time_of(time + ";5\n"), "2024-03-25T13:00:00Z") << time;
  }
}

TEST(TimeTable, TellsTheDayFromTheMonthByAnyRow) {
  EXPECT_EQ(first_time_of("03/04/2024 10:00,1\n13/04/2024 10:00,1\n"), "2024-04-03T10:00:00Z");
  EXPECT_THAT([] { first_time_of("03/04/2024 10:00,1\n"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("log:1: it is unclear")));
}

TEST(TimeTable, ReadsThousandsThatSpacesGroup) {
  for (const std::string number : {"1 290,5", "1\u00a0290,5", "1\u202f290,5 W", "1'290.5"}) {
    const TimeTable table = TimeTable::parse("1711371600;" + number + '\n', "log");
    EXPECT_EQ(table.number(table.rows[0], 1).value().value, 1290.5) << number;
  }
}

TEST(TimeTable, PassesOverTitlesEmptyRowsAndALineThatIsBeingWritten) {
  const TimeTable table = TimeTable::parse(
      "Saved 2024-03-26\r\n\r\ntime;W\r\n1711371601;1.250,5\r\n;\r\n1711371600;N/A\r\n17113",
      "log");
  EXPECT_THAT(table.headings, testing::ElementsAre("time", "W"));
  ASSERT_EQ(table.rows.size(), 2);
  EXPECT_FALSE(table.number(table.rows[0], 1));
  EXPECT_EQ(table.number(table.rows[1], 1).value().value, 1250.5);
}

}  // namespace
}  // namespace jobwatt
