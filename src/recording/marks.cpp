#include "recording/marks.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "recording/field_codec.hpp"

namespace jobwatt::recording {
namespace {

bool describes(const Marks& marks, const ProcessMarks& process) {
  const auto names_path = [&](const auto& user) {
    return user.path == 0 || marks.paths.contains(user.path);
  };
  return marks.processes.contains(process.process) &&
         std::ranges::all_of(process.uses,
                             [&](const PathUse& use) { return marks.paths.contains(use.path); }) &&
         std::ranges::all_of(
             process.counters,
             [&](const CounterValue& value) { return marks.counters.contains(value.counter); }) &&
         std::ranges::all_of(process.timelines, [&](const RegionEvents& timeline) {
           return std::ranges::all_of(timeline.edges, names_path);
         });
}

bool is_consistent(const Marks& marks) {
  for (const auto& [number, path] : marks.paths) {
    if (path.parent >= number) return false;
    if (path.parent != 0 && !marks.paths.contains(path.parent)) return false;
  }
  for (const auto& [number, counter] : marks.counters) {
    if (counter.type > CounterType::float64) return false;
  }
  return std::ranges::all_of(marks.ticks, [&](const MarkTick& tick) {
    return tick.begin <= tick.end &&
           std::ranges::all_of(tick.processes,
                               [&](const ProcessMarks& each) { return describes(marks, each); });
  });
}

}  // namespace

std::string_view to_string(CounterType type) {
  constexpr std::array names{"int32", "int64", "float", "double"};
  return names.at(static_cast<std::size_t>(type));
}

void Marks::append(Marks later) {
  source = std::move(later.source);
  paths.merge(later.paths);
  counters.merge(later.counters);
  later.processes.merge(processes);
  processes = std::move(later.processes);
  std::ranges::move(later.ticks, std::back_inserter(ticks));
  for (const MarkProblem& problem : later.problems) note(problem);
}

void Marks::note(const MarkProblem& problem) {
  const auto known = std::ranges::find(problems, problem.code, &MarkProblem::code);
  if (known == problems.end()) {
    problems.push_back(problem);
  } else {
    known->count += problem.count;
  }
}

MarkProblem too_many_names() {
  return {"marker-limit-node"_warning,
          "a node has over " + std::to_string(max_names_per_node) +
              " nestings of regions, or counters; the rest are left out"};
}

std::string encode_marks(const Marks& marks) {
  FieldEncoder encoder;
  encoder.put(marks);
  return std::move(encoder.bytes);
}

std::optional<Marks> decode_marks(std::string_view payload) {
  FieldDecoder decoder(payload);
  Marks marks;
  decoder.take(marks);
  if (decoder.failed() || !is_consistent(marks)) return std::nullopt;
  return marks;
}

}  // namespace jobwatt::recording
