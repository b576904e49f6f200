#include "views/html/live_page.hpp"

#include <array>

#include "web_files.hpp"

namespace jobwatt::views {

std::span<const PageFile> live_page_files() {
  static constexpr auto files =
      std::to_array<PageFile>({{"/", "text/html; charset=utf-8", web_files::live_html},
                               {"/live.js", "text/javascript; charset=utf-8", web_files::live_js},
                               {"/style.css", "text/css; charset=utf-8", web_files::style_css}});
  return std::span(files).first(web_files::live_js.empty() ? 0 : files.size());
}

}  // namespace jobwatt::views
