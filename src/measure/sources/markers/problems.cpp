#include "measure/sources/markers/problems.hpp"

#include <fmt/format.h>

#include "markers/shm/worker_table.hpp"

namespace jobwatt::measure {

recording::MarkProblem describe_problem(const markers::ProblemReading& reading) {
  using enum markers::Problem;
  const auto problem = [&](const char* code, std::string message) {
    return recording::MarkProblem{code, std::move(message), reading.count};
  };
  switch (reading.problem) {
    case mismatched_end:
      return problem(
          "marker-mismatched-end"_warning,
          fmt::format(R"(a region, such as "{}", was ended while it was not its thread's )"
                      "innermost; any that were open inside it ended with it",
                      reading.name));
    case left_open:
      return problem(
          "marker-left-open"_warning,
          fmt::format(R"(a region, such as "{}", was never ended; it counts up to the end of )"
                      "its thread or, if a script began it, of the run",
                      reading.name));
    case empty_name:
      return problem("marker-empty-name"_warning,
                     "a region or counter has no name, and is left out");
    case long_name:
      return problem("marker-limit-name"_warning,
                     fmt::format("a name was cut to {} bytes", markers::max_name_bytes));
    case not_finite:
      return problem("counter-not-finite"_warning,
                     fmt::format(R"(a counter, such as "{}", was given NaN or infinity, which is )"
                                 "left out",
                                 reading.name));
    case too_many_regions:
      return problem("marker-limit-regions"_warning,
                     fmt::format("a process named over {} regions; the rest are left out",
                                 markers::max_regions));
    case too_many_counters:
      return problem("marker-limit-counters"_warning,
                     fmt::format("a process named over {} counters; the rest are left out",
                                 markers::max_counters));
    case too_many_threads:
      return problem("marker-limit-threads"_warning,
                     fmt::format("a process had over {} marking threads at once, or no memory for "
                                 "one more; the rest are left out",
                                 markers::max_threads));
    case too_many_nestings:
      return problem(
          "marker-limit-nestings"_warning,
          fmt::format("a thread nested its regions in over {} ways; in the rest a region "
                      "does not add to the inclusive figures of those around it",
                      markers::max_nestings));
    case worker_refused:
      return problem(
          "worker-refused"_warning,
          fmt::format("a worker's number was taken already or above {}; it cannot be steered",
                      markers::max_workers - 1));
    case too_deep:
      break;
  }
  return problem(
      "marker-limit-depth"_warning,
      fmt::format(R"(a region, such as "{}", began inside {} others, and counts as part )"
                  "of the innermost",
                  reading.name, markers::max_depth));
}

recording::MarkProblem markers_lost(std::string_view why) {
  return {"markers-lost"_warning, fmt::format("the markers of a process did not arrive: {}", why)};
}

recording::MarkProblem markers_interrupted() {
  return {"markers-interrupted"_warning,
          "the regions' calls and the counters are incomplete: they lack what was marked in the "
          "last second of the sampler that died"};
}

}  // namespace jobwatt::measure
