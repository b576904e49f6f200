#pragma once

#include <string>

#include "site/accounting/spool/job_record.hpp"

namespace jobwatt::site {

/// Why no machine can have drawn a record's energy; empty if one can.
std::string why_implausible(const JobRecord& record);

}  // namespace jobwatt::site
