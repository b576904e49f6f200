#pragma once

#include <string>

#include "views/list/listing.hpp"

namespace jobwatt::views {

/// The table of runs as a page that plots their energy against time or a tag. Throws Error.
std::string runs_page(const list::Listing& listing);

}  // namespace jobwatt::views
