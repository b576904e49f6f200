#pragma once

#include <functional>
#include <string>

#include "base/files.hpp"
#include "settings/settings.hpp"
#include "site/accounting/spool/job_record.hpp"

namespace jobwatt::site {

struct RecordTaker {
  std::function<void(JobRecord)> take;
  /// Of something that was left out, while the rest goes on.
  std::function<void(const std::string&)> report_error;
};

/// Makes a record of each application in a log of Cray RUR, which may be gzipped and hold other
/// messages. The log names no cluster, unless in its job ids. Throws Error.
void read_rur_log(const fs::path& path, const std::string& cluster, const Settings& settings,
                  const RecordTaker& taker);

}  // namespace jobwatt::site
