#include "views/html/html_report.hpp"

#include <array>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "views/html/report_data.hpp"
#include "views/report/overview.hpp"
#include "web_files.hpp"

namespace jobwatt::views {
namespace {

// The policy makes the browser refuse anything that the page does not hold itself.
constexpr std::string_view report_page = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="jobwatt {version}">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<noscript><pre>{text}</pre></noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
)";

std::string html_text(std::string_view bytes) {
  std::string text = repaired_utf8(bytes);
  boost::replace_all(text, "&", "&amp;");
  boost::replace_all(text, "<", "&lt;");
  return text;
}

}  // namespace

void write_html_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       bool all, const Output& out) {
  if (web_files::report_js.empty()) {
    throw Error(
        "the HTML report was left out of this build, which had no npm; use --format markdown or "
        "\"export --to svg\", or build again with npm on the PATH");
  }
  std::string text;
  write_text_report(run, facility, false, [&](std::string_view part) { text += part; });
  // Without a "<", no name can end the element that holds the data.
  const std::string data = boost::replace_all_copy(report_data(run, facility, all), "<", "\\u003c");
  out(fmt::format(report_page, fmt::arg("version", version()),
                  fmt::arg("title", html_text(printable(headline(run)))),
                  fmt::arg("style", web_files::style_css), fmt::arg("text", html_text(text)),
                  fmt::arg("data", data), fmt::arg("script", web_files::report_js)));
}

std::span<const PageFile> live_page_files() {
  static constexpr auto files =
      std::to_array<PageFile>({{"/", "text/html; charset=utf-8", web_files::live_html},
                               {"/live.js", "text/javascript; charset=utf-8", web_files::live_js},
                               {"/style.css", "text/css; charset=utf-8", web_files::style_css}});
  return std::span(files).first(web_files::live_js.empty() ? 0 : files.size());
}

}  // namespace jobwatt::views
