#include "run/python/summary_words.hpp"

#include "views/report/overview.hpp"
#include "views/report/report.hpp"

namespace jobwatt::run::python {

Json summary_words(const analysis::RunSummary& run, const analysis::Facility& facility) {
  views::Table table = views::overview(run, facility);
  for (const std::string& line : views::warning_lines(run, false))
    table.rows.push_back({"warning", line});
  return Object()
      .add("text", views::closing_text(run, facility))
      .add("headline", views::headline(run))
      .add("rows", Json(table.rows))
      .done();
}

}  // namespace jobwatt::run::python
