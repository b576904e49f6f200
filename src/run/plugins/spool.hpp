#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "run/plugins/plugin_set.hpp"

namespace jobwatt::run {

/// The files that one job's plugins have on a node: in the spool and, since a plugin may ignore
/// --outputfile for a default of its own, in /var/spool/RUR.
class Spool {
 public:
  Spool(const PluginSet& plugins, std::string apid);

  /// SPOOL/NAME.APID
  fs::path file_of(const DataPlugin& plugin) const;
  /// That file or else, as RUR allows, one with NAME and ".APID" in its name that has been written
  /// since this object was made.
  std::optional<fs::path> find_staged(const DataPlugin& plugin) const;
  void clear() const;

 private:
  std::vector<fs::path> files_named_after(const DataPlugin& plugin) const;

  const PluginSet& plugins_;
  std::string apid_;
  std::map<fs::path, fs::file_time_type> earlier_;
};

/// A new folder that only this user can enter, and that is removed with all in it.
class PrivateFolder {
 public:
  /// Throws Error.
  explicit PrivateFolder(const fs::path& parent);
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// $TMPDIR for a user who has one, or else /tmp.
fs::path temporary_folder(PluginOwner owner);

}  // namespace jobwatt::run
