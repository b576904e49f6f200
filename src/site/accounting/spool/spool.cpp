#include "site/accounting/spool/spool.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"

namespace jobwatt::site {
namespace {

constexpr std::string_view spooled_suffix = ".jobs";

/// What root makes in another user's folder, that user has to go on with.
bool give_to_owner_of(const fs::path& folder, const Descriptor& file) {
  struct stat owner{};
  return ::geteuid() != 0 || (::stat(folder.c_str(), &owner) == 0 &&
                              ::fchown(file.get(), owner.st_uid, owner.st_gid) == 0);
}

void make_spool(const fs::path& spool) {
  const fs::path parent = (fs::absolute(spool) / "").parent_path().parent_path();
  std::error_code told_below;
  fs::create_directories(parent, told_below);
  if (::mkdir(spool.c_str(), 0700) == 0) {
    give_to_owner_of(parent, Descriptor::open(spool, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  } else if (errno != EEXIST) {
    throw Error(cannot("make", spool));
  }
}

}  // namespace

std::string site_database(const Settings& settings) {
  return settings.database.empty() ? fmt::format("{}/account.db", site_account_folder)
                                   : settings.database;
}

fs::path site_spool(const Settings& settings) {
  return settings.acct_spool.empty() ? fs::path(site_account_folder) / "spool"
                                     : fs::path(settings.acct_spool);
}

void save_in_spool(const fs::path& spool, std::span<const JobRecord> records) {
  make_spool(spool);
  const Nanos now = std::chrono::system_clock::now().time_since_epoch();
  const std::string name = fmt::format("{}-{}", now.count(), random_hex(8));
  const Descriptor folder = Descriptor::open(spool, O_RDONLY | O_DIRECTORY);
  AtomicFile saved(spool / (name + std::string(spooled_suffix)), 0600);
  if (!folder || !saved.write(encode_records(records)) || !give_to_owner_of(spool, saved.file()) ||
      ::fsync(saved.file().get()) != 0 || !saved.commit()) {
    throw Error(cannot("write into", spool));
  }
  ::fsync(folder.get());
}

std::vector<fs::path> waiting_in(const fs::path& spool) {
  std::vector<fs::path> files;
  for (const std::string& name : list_folder(spool)) {
    if (name.ends_with(spooled_suffix)) files.push_back(spool / name);
  }
  return files;
}

}  // namespace jobwatt::site
