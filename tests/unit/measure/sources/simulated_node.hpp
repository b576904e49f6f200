#pragma once

#include <functional>
#include <map>
#include <string>

#include <gmock/gmock.h>

#include "measure/sources/source.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::measure {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

/// Raw readings by "device/quantity". A missing one is not listed.
using Readings = std::map<std::string, std::int64_t>;

/// A node whose /sys, /proc and /dev are folders of real files, and one source that looks at it.
class SimulatedNode : public testing::Test {
 protected:
  SimulatedNode();

  /// Writes `content` and a newline.
  fs::path put(const fs::path& path, const std::string& content);
  void link(const fs::path& path, const fs::path& target);
  /// Gives hwmonN its name, and returns the folder with a slash.
  std::string put_hwmon(int number, const std::string& driver, const std::string& below = "");

  /// Looks for the source of that name. True if it is there.
  bool discover(std::string_view name);
  /// The same for a user whom the mode of `path` bars, even where the tests run as root.
  bool discover_barred_from(const fs::path& path, std::string_view name);

  /// Starts and ends an execution that has this process.
  void follow(const FollowedProcess& process) const;
  void forget(pid_t pid) const;

  Readings read();
  const std::string& failure() const { return sample.failure(); }
  const Series& series(const std::string& name) const;
  const Device& device(const std::string& name) const;
  /// "name kind" or "name kind in container", for each device.
  std::vector<std::string> devices() const;

  ScratchFolder root;
  SourceContext context;
  Discovery found;
  Sample sample;
};

/// Polls for up to 30 s, which only a failing test takes.
bool eventually(const std::function<bool()>& condition);

}  // namespace jobwatt::measure
