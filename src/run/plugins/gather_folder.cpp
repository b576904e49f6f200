#include <unistd.h>

#include "base/error.hpp"
#include "run/plugins/conclusion.hpp"
#include "run/plugins/trust.hpp"

namespace jobwatt::run {

GatherFolder::GatherFolder(const PluginSet& plugins, const analysis::RunSummary& run)
    : path_(plugins.gather_dir), keeps_files_(plugins.keeps_files) {
  std::error_code unknown;
  if (path_.empty() && !run.folders.empty())
    path_ = fs::absolute(run.folders.front() / "plugins", unknown);
  try {
    prepare_own_folder(path_);
  } catch (const Error&) {
    const bool is_usable = ::access(path_.c_str(), W_OK) == 0 && !why_unsafe_to_write_in(path_);
    path_ = private_.emplace(is_usable ? path_ : temporary_folder(plugins.owner)).path();
  }
}

GatherFolder::~GatherFolder() {
  if (keeps_files_) return;
  for (const fs::path& file : files_) ::unlink(file.c_str());
}

fs::path GatherFolder::fresh(const std::string& name) {
  ::unlink(files_.emplace_back(path_ / name).c_str());
  return files_.back();
}

}  // namespace jobwatt::run
