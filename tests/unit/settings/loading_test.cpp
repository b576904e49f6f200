#include "settings/loading.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "settings/option_text.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt {
namespace {

using testing::HasSubstr;

class Loading : public testing::Test {
 protected:
  Settings load(std::string_view users_file, Environment environment = {},
                std::vector<std::pair<std::string, std::string>> flags = {}) const {
    home_.write(".config/jobwatt/jobwatt.toml", users_file);
    environment.variables["HOME"] = home_.path();
    environment.variables["JOBWATT_SITE_CONFIG"] =
        home_.write("site.toml", "pue = 1.1\nprice = 1\nrounds = 2\ncurrency = 'CHF'");
    return load_settings({std::move(flags), {}, environment});
  }

  ScratchFolder home_;
};

TEST_F(Loading, FlagsBeatVariablesAndThoseTheUsersFileAndThatTheSites) {
  const Settings settings =
      load("pue = 1.2\nPrice = 2\nrounds = 3", {{{"JOBWATT_PUE", "1.3"}, {"JOBWATT_PRICE", "3"}}},
           {{"pue", "1.4"}});
  EXPECT_EQ(std::tuple(settings.pue, settings.price, settings.rounds, settings.currency),
            std::tuple(1.4, 3, 3, "CHF"));
  EXPECT_EQ(settings.origin("price").place, "JOBWATT_PRICE");
  EXPECT_THAT(settings.origin("rounds").place, testing::EndsWith("jobwatt.toml:3"));
  EXPECT_TRUE(settings.origin("currency").site_wide);
  EXPECT_FALSE(settings.is_chosen("period"));
}

TEST_F(Loading, WhatIsUnclearIsRefusedWithItsLine) {
  for (const auto& [text, message] :
       {std::pair("\nperod = '1s'", R"(:2: there is no setting "perod"; did you mean "period")"),
        {"[run]\nrounds = 2", ":1: settings have no sections"},
        {"warmup-rounds = 1\nWarmup_Rounds = 2", "is set twice"},
        {"pue = [1]", ":1: pue takes a single value"},
        {"rounds = 0", ":1: "},
        {"estimate-busy-watts = 0.1", "is below estimate-idle-watts"}}) {
    const std::string file = text;
    EXPECT_THAT([&] { load(file); }, testing::ThrowsMessage<UsageError>(HasSubstr(message)));
  }
}

TEST_F(Loading, OnlyANearMissOfAVariableIsAnError) {
  EXPECT_EQ(load("", {{{"JOBWATT_ROOT", "/opt"}, {"JOBWATT_ROUNDS", ""}}}).rounds, 2);
  EXPECT_THROW(load("", {{{"JOBWATT_PERIDO", "1s"}}}), UsageError);
}

TEST_F(Loading, ATildeIsTheHomeFolderInPathsAlone) {
  const Settings settings = load("out = '~/runs'\nname = '~/runs'");
  EXPECT_EQ(settings.out, home_.path() / "runs");
  EXPECT_EQ(settings.name, "~/runs");
}

TEST_F(Loading, WhatIsPrintedOrRecordedReadsBackTheSame) {
  const Settings settings =
      load("name = 'a \"b\" \\'\nperiod = '250ms'\nexclude-sources = ['cpu', 'nvml*']");
  const auto values = format_settings(settings);
  EXPECT_EQ(format_settings(load(to_toml(settings))), values);
  EXPECT_EQ(format_settings(restore_settings(values, {})), values);
  EXPECT_EQ(restore_settings({{"pue", "many"}, {"from-a-later-release", "1"}}, {}).pue, 1);
}

TEST(SchedulersFlag, WhatIsWrongIsLeftOutAndTheRestKept) {
  const auto [settings, problems] =
      load_settings_leniently("period=1s,no-estimate,perod=2s",
                              {{{"JOBWATT_SITE_CONFIG", "/dev/null"}}}, [](const Settings&) {});
  EXPECT_EQ(settings.period, 1s);
  EXPECT_FALSE(settings.estimate);
  EXPECT_THAT(problems, testing::ElementsAre(HasSubstr("perod")));
}

}  // namespace
}  // namespace jobwatt
