#include "settings/ini_file.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt {
namespace {

IniFile ini_of(std::string_view text) {
  return read_ini_file(ScratchFolder().write("a.ini", text));
}

TEST(IniFile, HasTheDialectOfConfigparser) {
  const IniFile file = ini_of(
      "[DEFAULT]\ntop = r\n[One] ; why\n  Key: a=b ; c\n  list = x\n\n    # no\n    y = z\n  "
      "alone\n  empty =\n"
      "[two]\nout = %(top)s/100%%\n[one]\nlong = " +
      std::string(5000, 'x'));
  EXPECT_EQ(file.find("one", "KEY")->value, "a=b ; c");
  EXPECT_EQ(file.find("one", "list")->value, "x\ny = z");
  EXPECT_EQ(file.find("one", "alone")->value, std::nullopt);
  EXPECT_EQ(file.find("one", "empty")->value, "");
  EXPECT_EQ(file.find("one", "long")->value, std::string(5000, 'x'));
  EXPECT_EQ(file.find("one", "top")->section, "DEFAULT");
  EXPECT_EQ(file.find("two", "out")->value, "r/100%");
  EXPECT_THAT(file.find("two", "out")->place, testing::EndsWith("a.ini:12"));
  EXPECT_EQ(file.find("two", "key"), nullptr);
}

TEST(IniFile, ALineThatMakesNoSenseIsNamed) {
  for (const char* text : {"\nkey = 1", "[a]\n[b", "[a]\n= 1", "\nalone\n[a]"}) {
    EXPECT_THAT([&] { ini_of(text); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr("a.ini:2: cannot read")));
  }
}

}  // namespace
}  // namespace jobwatt
