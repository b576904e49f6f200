#include "formats/paraver/paraver_export.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "formats/common/node_curves.hpp"
#include "formats/paraver/run_records.hpp"
#include "formats/paraver/views.hpp"

namespace jobwatt::formats {

std::vector<std::string> write_paraver_trace(const analysis::RunSummary& run,
                                             std::optional<Nanos> step, const std::string& stem,
                                             OutputFolder& out) {
  using namespace paraver;
  if (run.nodes.empty()) throw Error("run " + run.id() + " has no node that was measured");
  const analysis::Timelines timelines = timelines_of(run, {.step = step});
  TraceWriter trace(out);
  trace.layout.date = format_utc(timelines.origin(), "%d/%m/%Y at %H:%M");
  RunPlacement placement{.with_states = true};
  for (const analysis::NodeSummary& node : run.nodes) {
    placement.nodes.push_back({trace.layout.add_node(node.header.node.host)});
  }
  add_run(trace, run, timelines, placement);
  trace.write(stem);
  return caveats_of(run, trace.layout);
}

void export_paraver(const ExportRequest& request) {
  using namespace paraver;
  const std::string stem = request.stem();
  const std::vector<std::string> caveats =
      write_paraver_trace(request.run, request.step, stem, request.out);
  write_views(stem, usual_first_type, usual_first_type + event::region.offset,
              std::string(event::region.label), request.out);
  write_basis_file(request.run, stem, caveats, request.out);
  std::ranges::for_each(caveats, print_message);
}

}  // namespace jobwatt::formats
