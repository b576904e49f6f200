#include <gmock/gmock.h>

#include "base/error.hpp"
#include "support/scratch_folder.hpp"
#include "views/live/follow/series_history.hpp"
#include "views/live/target.hpp"
#include "views/live/tokens.hpp"

namespace jobwatt::views::live {
namespace {

using testing::ElementsAre;
using testing::IsNan;

constexpr std::int64_t start_s = 1L << 30;
constexpr WallTime start(start_s * 1s);

TEST(RequestTarget, IsDecodedOnlyAfterItIsTakenApart) {
  const RequestTarget target("//runs/a%2Fb+c/?key=x+y%26z&points=50&alone");
  EXPECT_THAT(target.path, ElementsAre("runs", "a/b+c"));
  EXPECT_EQ(target.text("key"), "x y&z");
  EXPECT_EQ(target.number("points", 1, 50), 50);
  EXPECT_EQ(target.number("alone", 1, 50), std::nullopt);
  EXPECT_THROW(target.number("points", 1, 49), UsageError);
  EXPECT_THROW(target.number("key", 1, 49), UsageError);
}

TEST(Tokens, TheOneThatNodesDeriveCanOnlyForward) {
  const Environment environment{{{"JOBWATT_TOKEN", "secret"}}};
  const Tokens tokens(environment);
  EXPECT_EQ(tokens.access_with("secret"), Access::full);
  EXPECT_EQ(tokens.access_with(find_forward_token(environment).value()), Access::forwarding);
  for (const char* wrong : {"", "secre", "secrets"})
    EXPECT_EQ(tokens.access_with(wrong), Access::none);
  EXPECT_THROW(Tokens({{{"JOBWATT_TOKEN", "a"}, {"JOBWATT_FORWARD_TOKEN", "a"}}}), UsageError);
  EXPECT_THROW(Tokens(Environment{{{"JOBWATT_TOKEN", "a\r\nHost: b"}}}), UsageError);
}

TEST(Tokens, ASavedOneOutlivesItsServerUnlessOthersCanReadIt) {
  const ScratchFolder home;
  const Environment environment{{{"HOME", home.path()}}};
  const Tokens first(environment);
  const Tokens second(environment);
  EXPECT_EQ(second.access_with(first.made_token().value()), Access::none);
  const std::string saved = find_forward_token(environment).value();
  EXPECT_EQ(first.access_with(saved), Access::forwarding);
  EXPECT_EQ(second.access_with(saved), Access::forwarding);
  fs::permissions(saved_forward_token_path(environment), fs::perms::group_read,
                  fs::perm_options::add);
  EXPECT_THROW(find_forward_token(environment), UsageError);
}

TEST(SeriesHistory, AGapIsUnknownAndNotZero) {
  SeriesHistory history;
  history.add(start + 1000s, start + 1002s, {200}, {8, 8});
  history.add(start + 1003s, start + 1004s, {50}, {8, 8});
  std::array<double, 4> row{};
  history.read_rates({start_s + 1000, row.size()}, row);
  EXPECT_THAT(row, ElementsAre(100, 100, IsNan(), 50));
  EXPECT_EQ(history.total(), 250);
}

TEST(SeriesHistory, KeepsAllOfALongRunInCoarserSteps) {
  SeriesHistory history;
  for (int second = 0; second < 1024; ++second) {
    history.add(start + 1024s + second * 1s, start + 1025s + second * 1s,
                {second < 512 ? 10.0 : 30.0}, {8, 8});
  }
  ASSERT_LE(history.whole_shift(), 9);
  std::array<double, 2> row{};
  history.read_rates({start_s / 512 + 2, row.size(), 9}, row);
  EXPECT_THAT(row, ElementsAre(10, 30));
  history.read_totals({start_s / 512 + 2, row.size(), 9}, row);
  EXPECT_THAT(row, ElementsAre(5120, 20480));
}

}  // namespace
}  // namespace jobwatt::views::live
