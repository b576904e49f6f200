#include "site/hooks/folders.hpp"

#include <gmock/gmock.h>

#include "support/scratch_folder.hpp"

namespace jobwatt::site {
namespace {

TEST(Spool, LosesWhatIsTooOldAndThenItsOldestUntilItFits) {
  const ScratchFolder spool;
  for (const auto& [name, age] :
       {std::pair("expired", 240h), {"busy", 3h}, {"old", 2h}, {"new", 1h}}) {
    const fs::path file = spool.write(fs::path(name) / "recording", std::string(1 << 20, 'x'));
    for (const fs::path& each : {file, file.parent_path()})
      fs::last_write_time(each, fs::file_time_type::clock::now() - age);
  }
  std::vector<std::pair<std::string, bool>> offered;
  const std::uint64_t left = enforce_limits(spool.path(), {.mib = 2.5, .days = 7},
                                            [&](const fs::path& folder, bool is_old) {
                                              offered.emplace_back(folder.filename(), is_old);
                                              return folder.filename() != "busy";
                                            });
  EXPECT_EQ(offered, (decltype(offered){{"expired", true}, {"busy", false}, {"old", false}}));
  EXPECT_EQ(left >> 20, 2);
}

TEST(Spool, AnExclusiveLockWaitsForEverySharedOne) {
  const ScratchFolder spool;
  const fs::path file = spool.path() / "lock";
  Descriptor first = take_lock(file, Lock::shared, after(0s));
  EXPECT_TRUE(take_lock(file, Lock::shared, after(0s)));
  EXPECT_FALSE(take_lock(file, Lock::exclusive, after(0s)));
  first.close();
  EXPECT_TRUE(take_lock(file, Lock::exclusive, after(0s)));
}

}  // namespace
}  // namespace jobwatt::site
