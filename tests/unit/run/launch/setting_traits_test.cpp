#include <unistd.h>

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "run/launch/run_token.hpp"

namespace jobwatt::run {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* password = "me:hunter2@host";

/// Settings in which only this one differs from its default.
Settings with_changed(const SettingSpec& spec) {
  for (const char* text :
       {password, "true", "false", "9", "7s", "http://host", "a:b:c", "FR", "a=1"}) {
    Settings settings;
    try {
      apply_setting(settings, spec, text, {Precedence::file, "site.toml:1"});
    } catch (const Error&) {
      continue;
    }
    if (spec.format(settings) != spec.format({})) return settings;
  }
  throw Error("no value suits " + std::string(spec.name));
}

std::string token_of(const Settings& settings) {
  return RunToken{.folder = "/runs/r",
                  .settings = settings,
                  .wrapper = recording::ProcessIdentity::of(getpid())}
      .encode();
}

TEST(SettingTraits, OnlyWhatIsDeclaredInheritedIsInAToken) {
  for (const SettingSpec& spec : setting_specs()) {
    SCOPED_TRACE(spec.name);
    const Settings settings = with_changed(spec);
    if (!spec.has(setting_trait::inherited)) {
      EXPECT_EQ(token_of(settings), token_of({}));
      continue;
    }
    const auto found = RunToken::find({{{run_variable, token_of(settings)}}}, {});
    ASSERT_TRUE(found);
    EXPECT_EQ(spec.format(found->settings), spec.format(settings));
  }
}

TEST(SettingTraits, NoSecretIsInheritedRecordedOrPrinted) {
  std::vector<std::string_view> secrets;
  for (const SettingSpec& spec : setting_specs()) {
    if (!spec.has(setting_trait::secret)) continue;
    SCOPED_TRACE(spec.name);
    secrets.push_back(spec.name);
    const Settings settings = with_changed(spec);
    ASSERT_EQ(spec.format(settings), password);
    EXPECT_EQ(token_of(settings), token_of({}));
    EXPECT_THAT(format_settings(settings),
                Not(testing::Contains(testing::Pair(testing::_, HasSubstr(password)))));
    EXPECT_THAT(to_toml(settings), Not(HasSubstr(password)));
  }
  EXPECT_THAT(secrets, testing::IsSupersetOf({"database", "meter-command"}));
}

TEST(SettingTraits, ACommandOrAURLIsSecretOrRefusesAPassword) {
  for (const SettingSpec& spec : setting_specs()) {
    if (spec.placeholder != "COMMAND" && !spec.placeholder.ends_with("URL")) continue;
    if (spec.has(setting_trait::secret)) continue;
    Settings settings;
    EXPECT_THAT([&] { apply_setting(settings, spec, std::string("http://") + password, {}); },
                testing::ThrowsMessage<Error>(Not(HasSubstr(password))))
        << spec.name;
  }
}

TEST(SettingTraits, OtherNodesGetOnlyTheSensorsSecrets) {
  Settings own = with_changed(*find_setting("meter-command"));
  apply_setting(own, *find_setting("database"), password, {});
  Settings theirs;
  apply_sensor_secrets(theirs, encode_sensor_secrets(own));
  EXPECT_EQ(theirs.meter_command, password);
  EXPECT_EQ(theirs.database, "");
}

}  // namespace
}  // namespace jobwatt::run
