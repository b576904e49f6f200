#include "site/accounting/account/user_copies.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "run/plugins/privileges.hpp"
#include "site/accounting/account/schema.hpp"
#include "site/hooks/folders.hpp"

namespace jobwatt::site {
namespace {

/// A user can keep their copy locked, which must cost the others next to nothing.
constexpr Nanos user_timeout = 100ms;

void update_copy(const fs::path& account, uid_t user) {
  const fs::path path = copy_for(account, user);
  make_folder(path.parent_path());
  try {
    run::admit_only(path.parent_path(), user);
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}; for users to see their jobs, keep the account on a file system "
                    "with POSIX ACLs, or in PostgreSQL",
                    error.what()));
  }
  if (const Descriptor file = Descriptor::open(path, O_RDWR | O_CREAT);
      !file || ::fchmod(file.get(), 0644) != 0) {
    throw Error(cannot("write", path));
  }
  const auto copy = open_sqlite(path, user_timeout);
  prepare_schema(*copy);
  const std::string due =
      fmt::format("job_key IN (SELECT job_key FROM account.uncopied WHERE uid = {})", user);
  copy->execute("ATTACH ? AS account", SqlRow{fs::absolute(account).native()});
  copy->execute("BEGIN");
  for (const char* table : {"jobs", "job_nodes"}) {
    copy->execute(
        fmt::format("DELETE FROM main.{0} WHERE {1}; INSERT INTO main.{0} "
                    "SELECT * FROM account.{0} WHERE uid = {2} AND {1}",
                    table, due, user));
  }
  copy->execute("COMMIT");
}

}  // namespace

fs::path copies_folder(const fs::path& account) { return account.native() + ".users"; }

fs::path copy_for(const fs::path& account, uid_t user) {
  return copies_folder(account) / std::to_string(user) / "account.db";
}

void update_user_copies(Database& database, const fs::path& account) {
  struct stat folder{};
  if (::stat(fs::absolute(account).parent_path().c_str(), &folder) != 0 ||
      (folder.st_mode & (S_IXGRP | S_IXOTH)) == 0) {
    return;
  }
  // Copies that were removed, or left behind in a move, are made anew.
  if (!fs::exists(copies_folder(account))) {
    database.execute("INSERT OR IGNORE INTO uncopied SELECT uid, job_key FROM jobs");
  }
  make_folder(copies_folder(account));
  ::chmod(copies_folder(account).c_str(), 0711);

  std::vector<std::int64_t> users;
  database.query("SELECT DISTINCT uid FROM uncopied", {},
                 [&](const SqlRow& row) { users.push_back(integer_in(row[0])); });
  std::string problem;
  for (const std::int64_t user : users) {
    WriteTransaction transaction(database);
    try {
      if (user != 0 && user != ::geteuid()) update_copy(account, static_cast<uid_t>(user));
    } catch (const DatabaseDown&) {
      continue;  // it is being read
    } catch (const Error& error) {
      problem = error.what();
      continue;
    }
    database.execute("DELETE FROM uncopied WHERE uid = ?", SqlRow{user});
    transaction.commit();
  }
  if (!problem.empty()) throw Error("the jobs are stored, but " + problem);
}

}  // namespace jobwatt::site
