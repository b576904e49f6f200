#pragma once

#include <span>
#include <string_view>

#include "analysis/facility.hpp"
#include "views/report/report.hpp"

namespace jobwatt::views {

/// One page that needs no other file. With `all`, no table is cut short. Throws Error.
void write_html_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       bool all, const Output& out);

struct PageFile {
  std::string_view path;  ///< "/", "/live.js", "/style.css"
  std::string_view content_type;
  std::string_view content;
};

/// The page of `jobwatt serve`; none in a build without npm. The files hold no data. The page keeps
/// its views in the URL's query, names everything by relative URLs, and has no inline script or
/// style, so it works under "default-src 'self'; img-src 'self' data:".
std::span<const PageFile> live_page_files();

}  // namespace jobwatt::views
