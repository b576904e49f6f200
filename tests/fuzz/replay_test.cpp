#include <gtest/gtest.h>

#include "fuzz/target.hpp"

namespace jobwatt::fuzz {
namespace {

/// A seed must be accepted, or fuzzing from it would reach little. A finding may be refused.
TEST(Fuzz, EveryKeptInputIsHandled) {
  const fs::path inputs = JOBWATT_FUZZ_INPUTS;
  EXPECT_EQ(list_folder(inputs).size(), targets().size());
  for (const auto& [name, target] : targets()) {
    EXPECT_TRUE(fs::exists(inputs / name / "seed")) << name;
    for (const std::string& file : list_folder(inputs / name)) {
      SCOPED_TRACE(inputs / name / file);
      bool accepted = false;
      EXPECT_NO_THROW(accepted = accepts(target, read_file(inputs / name / file).value()));
      EXPECT_TRUE(accepted || !file.starts_with("seed"));
    }
  }
}

}  // namespace
}  // namespace jobwatt::fuzz
