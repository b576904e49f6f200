#include "formats/paraver/paraver_export.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "formats/common/node_curves.hpp"
#include "formats/paraver/run_records.hpp"
#include "formats/paraver/views.hpp"

namespace jobwatt {

void export_paraver(const ExportRequest& request) {
  using namespace paraver;
  const RunSummary& run = request.run;
  if (run.nodes.empty()) throw Error("run " + run.id() + " has no node that was measured");
  const Timelines timelines = timelines_of(run, {.step = request.step});
  TraceWriter trace(request.out);
  trace.layout.set_date(timelines.origin());
  RunPlacement placement{.with_states = true};
  for (const NodeSummary& node : run.nodes) {
    placement.nodes.push_back({trace.layout.add_node(node.header.node.host)});
  }
  add_run(trace, run, timelines, placement);

  const std::string stem = request.stem();
  trace.write(stem);
  write_views(stem, usual_first_type, usual_first_type + event::region.offset,
              std::string(event::region.label), request.out);
  const std::vector<std::string> caveats = caveats_of(run, trace.layout);
  write_basis_file(run, stem, caveats, request.out);
  std::ranges::for_each(caveats, tell);
}

}  // namespace jobwatt
