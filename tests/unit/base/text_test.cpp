#include "base/text.hpp"

#include <gmock/gmock.h>

#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/units.hpp"

namespace jobwatt {
namespace {

TEST(Text, NumbersAreWholeTextsAndLeadingZerosAreDecimal) {
  EXPECT_EQ(parse_integer("000123\n"), 123);
  EXPECT_EQ(parse_integer(""), std::nullopt);
  EXPECT_EQ(parse_integer("12 J"), std::nullopt);
  EXPECT_EQ(parse_integer("99999999999999999999"), std::nullopt);
  EXPECT_EQ(parse_real("1.5e3"), 1500);
  EXPECT_EQ(parse_real("1,5"), std::nullopt);
  EXPECT_EQ(parse_real("nan"), std::nullopt);
}

TEST(Text, NearestNameIsTheOneWithFewestEdits) {
  EXPECT_EQ(nearest("perod", {"price", "period", "pue"}), "period");
}

TEST(Text, ShellWordsCanBePasted) {
  EXPECT_EQ(shell_words({"sh", "-c", "echo it's", ""}), R"(sh -c 'echo it'\''s' '')");
}

TEST(Units, DurationsNeedAUnitAndSpellBack) {
  EXPECT_EQ(parse_duration("0.25 s"), 250ms);
  EXPECT_EQ(parse_duration("2min"), 120s);
  EXPECT_EQ(parse_duration("100"), std::nullopt);
  EXPECT_EQ(parse_duration("-1s"), std::nullopt);
  EXPECT_EQ(format_duration(1500ms), "1500ms");
}

TEST(Units, FiguresHaveThreeSignificantDigits) {
  EXPECT_EQ(format_si(4150, "J"), "4.15 kJ");
  EXPECT_EQ(format_si(999.7, "W"), "1.00 kW");
  EXPECT_EQ(format_si(0.0123, "J"), "12.3 mJ");
  EXPECT_EQ(format_number(9.996), "10.0");
  EXPECT_EQ(format_bytes(1.5 * 1024 * 1024), "1.50 MiB");
  EXPECT_EQ(format_seconds(7500), "2 h 05 min");
}

TEST(Units, TinyAndHugeFiguresStayShort) {
  EXPECT_EQ(format_seconds(3e-8), "30.0 ns");
  EXPECT_EQ(format_si(-2.5e-5, "J"), "-25.0 µJ");
  EXPECT_EQ(format_si(9.999e-7, "W"), "1.00 µW");
  EXPECT_EQ(format_si(0, "J"), "0 J");
  EXPECT_EQ(format_si(0.02, ""), "0.0200");
  EXPECT_EQ(format_si(3e-9, ""), "3.00e-09");
  EXPECT_EQ(format_si(1e-20, "J"), "1.00e-20 J");
  EXPECT_EQ(format_si(1e300, "J"), "1.00e+300 J");
  EXPECT_EQ(format_seconds(100 * 3600), "4 d 04 h");
  EXPECT_EQ(format_seconds(1e300), "1.00e+300 s");
}

TEST(Ids, AnIdentifierCannotLeaveItsFolder) {
  EXPECT_TRUE(is_identifier("slurm-4711.0"));
  for (const char* bad : {"", ".", "..", "a/b", "ƒ2x"}) {
    EXPECT_FALSE(is_identifier(bad)) << bad;
    EXPECT_TRUE(is_identifier(to_identifier(bad))) << bad;
  }
}

TEST(Process, StatSurvivesAHostileName) {
  const auto stat = parse_process_stat(
      "7 (a) b\n) S 1 7 7 0 -1 0 0 0 0 0 10 5 3 2 20 0 4 0 99 1000 250 18446744073709551615");
  ASSERT_TRUE(stat);
  EXPECT_EQ(stat->name, "a) b\n");
  EXPECT_EQ(stat->own_ticks, 15);
  EXPECT_EQ(stat->reaped_ticks, 5);
  EXPECT_EQ(stat->resident_pages, 250);
  EXPECT_FALSE(parse_process_stat("7 (cut) S 1"));
}

}  // namespace
}  // namespace jobwatt
