#include <gmock/gmock.h>

#include "views/report/phrases.hpp"
#include "views/report/table.hpp"

namespace jobwatt::views {
namespace {

using analysis::Energy;

TEST(Phrases, AFigureSaysWhatItRestsOn) {
  const Energy measured{.joules = 4150, .covers = analysis::covers_cpu, .measured = true};
  EXPECT_EQ(energy_phrase(measured), "4.15 kJ (0.00115 kWh), measured, cpu only");
  const Energy estimate{.joules = 100,
                        .estimated_joules = 100,
                        .below_joules = 50,
                        .above_joules = 100,
                        .estimated = true};
  EXPECT_EQ(joules_phrase(estimate), "~100 J");
  EXPECT_EQ(basis_phrase(estimate), "estimated (range 50.0 J to 200 J)");
  EXPECT_EQ(per_joule_phrase(500, estimate, 10), "~5.00");
}

TEST(Phrases, WhatIsUnknownIsNeverZero) {
  EXPECT_EQ(joules_phrase({}), no_figure);
  EXPECT_EQ(energy_phrase({}), "no figure");
  const Energy unresolved{.above_joules = 2, .measured = true};
  EXPECT_EQ(joules_phrase(unresolved), "under 2.00 J");
  EXPECT_EQ(per_joule_phrase(500, unresolved, 10), no_figure);
}

TEST(Phrases, MissingReadingsMakeAFigureABound) {
  const Energy gappy{.joules = 100, .missing_s = 2, .measured = true};
  EXPECT_EQ(mean_power_phrase(gappy, 10), "at least 10.0 W");
  EXPECT_EQ(per_joule_phrase(500, gappy, 10), "at most 5.00");
  EXPECT_EQ(mean_power_phrase(gappy, 1000), "100 mW");
}

TEST(Phrases, NearlyAllAndNearlyNothingAreNotRoundedAway) {
  EXPECT_EQ(percent_phrase(0.996), "99.6%");
  EXPECT_EQ(percent_phrase(0.004), "0.4%");
  EXPECT_EQ(cost_phrase(2e-5, "EUR"), "0.0200 EUR per 1,000 runs");
}

TEST(Table, ColumnsLineUpWhateverTheLetters) {
  const Table table{"", {"Name", ">J"}, {{"名前名", "1"}, {"zł\x1b", "200"}}, 3};
  EXPECT_EQ(table.text(" "),
            " Name      J\n"
            " 名前名    1\n"
            " zł      200\n"
            " ... and 3 more (--all shows them)\n");
}

TEST(Table, CellsAreNoMarkdown) {
  const Table table{"", {"Name", ">J"}, {{"a|<b>\n*", "1"}}};
  EXPECT_EQ(table.markdown(), "| Name | J |\n| --- | --: |\n| a\\|\\<b\\> \\* | 1 |\n");
}

}  // namespace
}  // namespace jobwatt::views
