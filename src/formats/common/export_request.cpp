#include "formats/common/export_request.hpp"

#include <fmt/format.h>

#include "base/ids.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::formats {

std::string ExportRequest::stem() const {
  const std::string id = to_identifier(run.id());
  return is_identifier(id) ? id : "run";
}

void write_basis_file(const analysis::RunSummary& run, const std::string& stem,
                      const std::vector<std::string>& notes, OutputFolder& out) {
  const auto node_json = [](const analysis::NodeSummary& node) {
    return Object()
        .add("host", node.header.node.host)
        .add("energy", views::energy_json(node.energy))
        .add("split", views::split_json(node.split))
        .done();
  };
  const Json basis = Object()
                         .add("schema", 1)
                         .add("id", run.id())
                         .add("energy", views::energy_json(run.energy))
                         .add("notes", Json(notes))
                         .add("nodes", array_of(run.nodes, node_json))
                         .add("missing_nodes", run.missing_nodes)
                         .add("warnings", array_of(run.warnings, views::warning_json))
                         .done();
  out.write(stem + ".basis.json", json_text(basis, {.indent = 2}) + '\n');
}

std::optional<std::string> whole_node_caveat(const analysis::RunSummary& run,
                                             std::string_view field) {
  const analysis::Energy& energy = run.energy;
  if (!energy.available()) return fmt::format("{} is empty: this run has no energy", field);
  if (energy.covers == analysis::covers_node && !energy.estimated) return std::nullopt;
  return fmt::format("{} stands for a whole node's measurement, but here it is: {}", field,
                     views::basis_phrase(energy));
}

}  // namespace jobwatt::formats
