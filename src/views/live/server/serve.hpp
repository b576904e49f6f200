#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/environment.hpp"
#include "views/html/html_report.hpp"
#include "views/live/view_json.hpp"

namespace jobwatt::views::live {

struct ServeOptions {
  fs::path folder;  ///< Of runs, or one run.
  /// "HOST:PORT". Without it, loopback at the usual port or, if that is taken, at any.
  std::optional<std::string> listen;
  fs::path certificate;
  fs::path key;
  std::optional<Grid> grid;
  std::span<const PageFile> page;
};

/// "PxQ". Throws UsageError.
Grid parse_grid(std::string_view text);

/// Prints the page's URL, and serves until the process is ended. Throws Error if it cannot start.
[[noreturn]] void serve(const ServeOptions& options, const Environment& environment,
                        const std::function<void(std::string_view)>& print);

}  // namespace jobwatt::views::live
