#include "views/html/html_report.hpp"

#include <array>
#include <cmath>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "formats/common/charts.hpp"
#include "views/html/flame_data.hpp"
#include "views/html/standalone_page.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/overview.hpp"
#include "views/report/phrases.hpp"
#include "web_files.hpp"

namespace jobwatt::views {
namespace {

constexpr std::size_t most_table_rows = 8000;
/// Values are stored as 16 bits between their line's lowest and highest. One code is no value.
constexpr long highest_code = 0xFFFE;
constexpr long unknown_code = 0xFFFF;

std::string packed(const std::vector<float>& values, double least, double step) {
  std::string bytes;
  for (const float value : values) {
    const long code = std::isnan(value) ? unknown_code : std::lround((value - least) / step);
    bytes += static_cast<char>(code & 0xFF);
    bytes += static_cast<char>(code >> 8);
  }
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  return {Base64(bytes.c_str()), Base64(bytes.c_str() + bytes.size())};
}

Json line_json(const formats::ChartLine& line) {
  float least = NAN;
  float most = NAN;
  for (const auto* values : {&line.mean, &line.low, &line.high}) {
    for (const float value : *values) {
      least = std::fmin(least, value);
      most = std::fmax(most, value);
    }
  }
  const double step = most > least ? (static_cast<double>(most) - least) / highest_code : 1;
  return Object()
      .add("name", line.name)
      .add("isTotal", line.is_total)
      .add("least", std::isnan(least) ? 0 : least)
      .add("step", step)
      .add("mean", packed(line.mean, least, step))
      .add("low", packed(line.low, least, step))
      .add("high", packed(line.high, least, step))
      .done();
}

Json chart_json(const formats::Chart& chart) {
  constexpr std::array kinds{"power", "nodes", "activities", "regions", "counter", "resource"};
  return Object()
      .add("kind", kinds.at(static_cast<std::size_t>(chart.kind)))
      .add("title", chart.title)
      .add("note", chart.note)
      .add("unit", chart.unit)
      .add("binSeconds", chart.bin_s)
      .add("lines", array_of(chart.lines, line_json))
      .done();
}

Json node_charts_json(const formats::NodeCharts& each) {
  return Object()
      .add("host", each.node->header.node.host)
      .add("energy", joules_phrase(each.node->share))
      .add("charts", array_of(each.charts, chart_json))
      .done();
}

Json warning_group_json(const WarningGroup& group) {
  return Object().add("text", group.text).add("more", group.more).done();
}

/// Each line of the summary that leaves something out, with the same line in full.
Json lines_in_full(const Table& summary, const Table& in_full) {
  Json pairs = Json::array();
  for (std::size_t i = 0; i < summary.rows.size(); ++i) {
    const std::string& line = summary.rows[i].back();
    if (line != in_full.rows[i].back())
      pairs.push_back(Json::array({line, in_full.rows[i].back()}));
  }
  return pairs;
}

Json figure_json(const KeyFigure& figure) {
  return Object()
      .add("label", figure.label)
      .add("value", figure.value)
      .add("note", figure.note)
      .done();
}

/// What the page shows, as the JSON that web/src/report/data.ts describes.
Json report_data(const analysis::RunSummary& run, const analysis::Facility& facility, bool all) {
  const formats::RunCharts charts = formats::chart_run(run);
  std::vector<Table> tables = detail_tables(run, all, most_table_rows);
  tables.insert(tables.begin(), overview(run, facility))->title = "Summary";
  return Object()
      .add("headline", headline(run))
      .add("id", run.id())
      .add("started", run.started ? format_utc(*run.started, "%Y-%m-%d %H:%M:%S UTC") : "")
      .add("figures", array_of(key_figures(run, facility), figure_json))
      .add("warnings",
           array_of(warning_groups(run.warnings, run.nodes.size() > 1, all), warning_group_json))
      .add("seconds", charts.length_s)
      .add("control", control_json(run))
      .add("charts", array_of(charts.job, chart_json))
      .add("nodeCount", run.nodes.size())
      .add("nodes", array_of(charts.nodes, node_charts_json))
      .add("flames", flame_graphs_json(run, charts))
      .add("tables", array_of(tables, table_json))
      .add("inFull", lines_in_full(tables.front(), overview(run, facility, most_table_rows)))
      .add("advice", array_of(advice::advise(run), finding_json))
      .done();
}

}  // namespace

void write_html_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       bool all, const Output& out) {
  std::string text;
  write_text_report(run, facility, false, [&](std::string_view part) { text += part; });
  out(standalone_page(headline(run), text, report_data(run, facility, all), web_files::report_js));
}

std::span<const PageFile> live_page_files() {
  static constexpr auto files =
      std::to_array<PageFile>({{"/", "text/html; charset=utf-8", web_files::live_html},
                               {"/live.js", "text/javascript; charset=utf-8", web_files::live_js},
                               {"/style.css", "text/css; charset=utf-8", web_files::style_css}});
  return std::span(files).first(web_files::live_js.empty() ? 0 : files.size());
}

}  // namespace jobwatt::views
