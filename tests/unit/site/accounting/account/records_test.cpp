#include <gmock/gmock.h>

#include "site/accounting/account/calendar.hpp"
#include "site/accounting/account/rur_line.hpp"
#include "site/accounting/spool/spool.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::site {
namespace {

TEST(Period, IsAllTheTimeThatItNames) {
  const auto span_of = [](const char* text) {
    const Period period = parse_period(text).value();
    return std::pair(period.begin, period.end - period.begin);
  };
  EXPECT_EQ(span_of("2024"), std::pair(1704067200L, 366 * 86400L));
  EXPECT_EQ(span_of("2024-02"), std::pair(1706745600L, 29 * 86400L));
  EXPECT_EQ(span_of("2024-01-01 01:00+01:00"), std::pair(1704067200L, 60L));
  for (const char* text : {"", "2023-02-29", "2024-13", "2024-03-05-07", "2024-01-01T24"})
    EXPECT_FALSE(parse_period(text)) << text;
}

TEST(RurLine, TheListAndTheDictGiveTheSameFigures) {
  const std::string start =
      "node rur: uid: 1500, apid: 7, jobid: 88.sdb, cmdname: ./a, plugin: energy ";
  for (const char* payload : {"['energy_used', 120L, 'nodes', 2]",
                              R"({"name": "nodes", "energy_used": 120, "nodes": 2})"}) {
    const std::string text = start + payload;
    const RurLine line = RurLine::parse(text).value();
    EXPECT_EQ(std::tuple(line.uid, line.jobid, line.cmdname, line.plugin),
              std::tuple(1500, "88.sdb", "./a", "energy"));
    EXPECT_EQ(line.number("energy_used"), 120);
    EXPECT_EQ(line.number("nodes"), 2);
    EXPECT_EQ(line.number("absent"), std::nullopt);
  }
}

TEST(RurLine, ACommandsNameCannotForgeARecord) {
  const RurLine line = RurLine::parse(
                           "uid: 1, apid: 7, jobid: 8, cmdname: x, plugin: energy ['energy_used', "
                           "1], plugin: taskstats ['utime', 'much']")
                           .value();
  EXPECT_EQ(line.plugin, "taskstats");
  EXPECT_EQ(line.number("energy_used"), std::nullopt);
  EXPECT_THROW(line.number("utime"), BadRurLine);
}

TEST(JobId, IsTheSameInEachSchedulersSpelling) {
  EXPECT_EQ(plain_job_id("88.server"), "88");
  EXPECT_EQ(plain_job_id("4711+1"), "4712");
  EXPECT_EQ(array_job_of("4711_3", "4714"), "4711");
  EXPECT_EQ(array_job_of("", "88[2]"), "88");
  EXPECT_EQ(array_job_of("", "88"), "");
}

TEST(AccountSpool, GivesARecordBackWithItsTextMadeHarmless) {
  const ScratchFolder spool;
  const JobRecord record{.route = Route::site,
                         .job_id = "4711",
                         .restart = 1,
                         .uid = 1500,
                         .name = "a\x1b[2J\xFF",
                         .hardware_joules = 0.1};
  save_in_spool(spool.path(), {&record, 1});
  const JobRecord back = decode_records(read_file(waiting_in(spool.path()).at(0)).value()).at(0);
  EXPECT_EQ(std::tuple(back.route, back.job_id, back.restart, back.uid, back.hardware_joules),
            std::tuple(Route::site, "4711", 1, 1500, 0.1));
  EXPECT_EQ(back.name, "a [2J\uFFFD");
  EXPECT_THROW(decode_records("{\"route\":"), Error);
}

}  // namespace
}  // namespace jobwatt::site
