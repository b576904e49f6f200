#pragma once

#include <string>

#include "views/list/listing.hpp"
#include "views/report/table.hpp"

// Each of these has a row for each run or, with --by, for each group.

namespace jobwatt::views::list {

Table list_table(const Listing& listing);
/// What has to be said below that table; it may be empty.
std::string list_note(const Listing& listing);

/// Figures in full, with every column unless some were chosen.
std::string list_csv(const Listing& listing);
/// The same as a JSON array of flat objects.
std::string list_records(const Listing& listing);

/// With the keys of a report, whatever columns were chosen.
std::string list_json(const Listing& listing);

/// The columns of which a group shows the mean.
std::vector<const Column*> averaged_columns(const Listing& listing);

}  // namespace jobwatt::views::list
