#include "run/plugins/spool.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <set>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::run {
namespace {

bool names_apid(std::string_view file, const std::string& apid) {
  const auto at = file.rfind('.' + apid);
  if (at == std::string_view::npos) return false;
  const std::string_view rest = file.substr(at + 1 + apid.size());
  return rest.empty() || std::isdigit(static_cast<unsigned char>(rest.front())) == 0;
}

bool is_ours(const fs::path& file) {
  struct stat status{};
  return ::lstat(file.c_str(), &status) == 0 && status.st_uid == geteuid();
}

fs::file_time_type written_at(const fs::path& file) {
  std::error_code gone;
  return fs::last_write_time(file, gone);
}

}  // namespace

Spool::Spool(const PluginSet& plugins, std::string apid)
    : plugins_(plugins), apid_(std::move(apid)) {
  for (const DataPlugin& plugin : plugins.data) {
    for (const fs::path& file : files_named_after(plugin)) earlier_[file] = written_at(file);
  }
}

fs::path Spool::file_of(const DataPlugin& plugin) const {
  return plugins_.spool / (plugin.name + '.' + apid_);
}

std::vector<fs::path> Spool::files_named_after(const DataPlugin& plugin) const {
  std::vector<fs::path> files;
  if (plugin.is_built_in()) return files;
  for (const fs::path& folder : std::set<fs::path>{plugins_.spool, default_site_spool}) {
    for (const std::string& name : list_folder(folder)) {
      if (!contains(name, plugin.name) || !names_apid(name, apid_)) continue;
      // "disk" is also in the names of the files of "diskio".
      const bool is_anothers = std::ranges::any_of(plugins_.data, [&](const DataPlugin& other) {
        return !other.is_built_in() && other.name.size() > plugin.name.size() &&
               contains(other.name, plugin.name) && contains(name, other.name);
      });
      if (!is_anothers && is_ours(folder / name)) files.push_back(folder / name);
    }
  }
  return files;
}

std::optional<fs::path> Spool::find_staged(const DataPlugin& plugin) const {
  if (is_ours(file_of(plugin))) return file_of(plugin);
  std::vector<fs::path> files = files_named_after(plugin);
  std::erase_if(files, [&](const fs::path& file) {
    return earlier_.contains(file) && earlier_.at(file) == written_at(file);
  });
  if (files.empty()) return std::nullopt;
  return std::ranges::min(files, {},
                          [](const fs::path& file) { return file.filename().native().size(); });
}

void Spool::clear() const {
  std::error_code ignored;
  for (const DataPlugin& plugin : plugins_.data) {
    for (const fs::path& file : files_named_after(plugin)) fs::remove(file, ignored);
  }
}

PrivateFolder::PrivateFolder(const fs::path& parent) {
  std::error_code no_working_directory;
  std::string name = fs::absolute(parent, no_working_directory) / "jobwatt-plugins-XXXXXX";
  if (!mkdtemp(name.data())) throw Error(cannot("make a folder in", parent));
  path_ = name;
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path temporary_folder(PluginOwner owner) {
  const std::string own = owner == PluginOwner::user ? Environment::current().text("TMPDIR") : "";
  return ::access(own.c_str(), W_OK) == 0 ? own : "/tmp";
}

}  // namespace jobwatt::run
