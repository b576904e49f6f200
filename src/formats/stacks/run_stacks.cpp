#include "formats/stacks/run_stacks.hpp"

#include <mutex>

#include "analysis/profile/profile_rows.hpp"
#include "analysis/timeline.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"

namespace jobwatt::formats {

analysis::CallTree stacks_to_export(const ExportRequest& request) {
  const analysis::RunSummary& run = request.run;
  analysis::CallTree tree;
  if (run.profile.sample_period_s) {
    const analysis::Timelines timelines(
        run, {.max_intervals = 1, .series = false, .marks = false, .stacks = true});
    std::mutex adding;
    for_each_in_parallel(run.nodes.size(), "Reading stacks", [&](std::size_t node) {
      const analysis::NodeTimeline timeline = timelines.of(node);
      const std::scoped_lock lock(adding);
      tree.add(timeline.stacks.all);
    });
    tree = completed_stacks(std::move(tree), run);
  } else {
    for (const analysis::ProfileRow& row : program_rows(run))
      tree.add(tree.child(0, tree.function({row.name})), {row.own.cpu_s, row.own.share.joules});
  }
  if (tree.nodes().size() == 1)
    throw Error("run " + run.id() + R"( has no profile; record one with "jobwatt run --profile")");
  write_basis_file(run, request.stem(),
                   {"Each stack has its part of the job's share, in microjoules."}, request.out);
  return tree;
}

}  // namespace jobwatt::formats
