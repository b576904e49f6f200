#include "views/html/standalone_page.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "web_files.hpp"

namespace jobwatt::views {
namespace {

// The policy makes the browser refuse anything that the page does not hold itself.
constexpr std::string_view page_template = R"(<!doctype html>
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

std::string standalone_page(std::string_view title, std::string_view text, const Json& data,
                            std::string_view script) {
  if (script.empty()) {
    throw Error(
        "the HTML report was left out of this build, which had no npm; use --format markdown or "
        "\"export --to svg\", or build again with npm on the PATH");
  }
  // Without a "<", no name can end the element that holds the data.
  const std::string json = boost::replace_all_copy(json_text(data), "<", "\\u003c");
  return fmt::format(page_template, fmt::arg("version", version()),
                     fmt::arg("title", html_text(printable(title))),
                     fmt::arg("style", web_files::style_css), fmt::arg("text", html_text(text)),
                     fmt::arg("data", json), fmt::arg("script", script));
}

Json table_json(const Table& table) {
  return Object()
      .add("title", table.title)
      .add("headings", table.headings)
      .add("rows", table.rows)
      .add("omittedRows", table.omitted_rows)
      .done();
}

}  // namespace jobwatt::views
