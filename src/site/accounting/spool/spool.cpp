#include "site/accounting/spool/spool.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/programs.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace jobwatt::site {
namespace {

constexpr std::string_view spooled_suffix = ".jobs";

/// What root makes in another user's folder must belong to that user, who has to use it later.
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

/// It reads no settings but these, from a file in memory, since a URL may hold a password.
void become_flush(const Settings& settings) {
  const std::string toml =
      fmt::format("database = {}\nacct-spool = {}\n", toml_string(site_database(settings)),
                  toml_string(site_spool(settings).native()));
  const int config = memfd_create("settings", 0);
  const fs::path program = extras_program();
  std::vector<std::string> words{program, "acct", "flush", "--config",
                                 fmt::format("/proc/self/fd/{}", config)};
  std::vector<std::string> environment{"JOBWATT_SITE_CONFIG=/dev/null"};
  if (const auto libraries = Environment::current().find("LD_LIBRARY_PATH")) {
    environment.push_back("LD_LIBRARY_PATH=" + *libraries);
  }
  if (write_all(config, toml) == toml.size()) {
    execve(program.c_str(), c_strings(words).data(), c_strings(environment).data());
  }
  throw Error(cannot("run", program));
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

std::optional<std::string> flush_spool_within(Nanos limit, const Settings& settings) noexcept try {
  Subprocess flush([&] { become_flush(settings); }, {.role = "keeper"});
  const Deadline deadline = after(limit);
  for (std::string ignored; flush.read_some(ignored, deadline);) ignored.clear();
  if (!flush.has_ended()) {
    return fmt::format("the account's database took more than {}; jobs wait in {}",
                       format_seconds(to_seconds(limit)), site_spool(settings).native());
  }
  std::string_view message = trim(flush.errors());
  if (flush.ending() && flush.ending()->status == 0 && message.empty()) return std::nullopt;
  constexpr std::string_view prefix = "jobwatt: ";
  if (message.starts_with(prefix)) message.remove_prefix(prefix.size());
  return message.empty() ? R"("jobwatt acct flush" was ended by a signal)" : printable(message);
} catch (const std::exception& error) {
  return error.what();
}

}  // namespace jobwatt::site
