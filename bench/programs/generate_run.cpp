// Writes the recordings of a finished Slurm job, framed as a sampler frames them, and no summaries.
#include <cstdio>
#include <string>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/parallel.hpp"
#include "measure/sampler/plan.hpp"
#include "node_model.hpp"
#include "profile_model.hpp"
#include "recording/frame.hpp"
#include "recording/json_payloads.hpp"
#include "recording/marks.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt {
namespace {

constexpr Instant origin{1000h};
constexpr Nanos frame_period = 900ms;
constexpr std::uint32_t usual_regions = 24;

struct Job {
  fs::path folder;
  int nodes;
  Nanos duration;
  Nanos rapl_period;
  bool marked;
  bool profiled;
  std::uint32_t regions;
};

recording::Header header_of(const Job& job, int node) {
  static const recording::Header local = measure::make_header({});
  recording::Header header = local;
  header.run = {.id = job.folder.filename(),
                .name = "solver",
                .command = {"./solver", "--input", "mesh.h5"},
                .launcher = "slurm",
                .cluster = "bench",
                .job_id = "4711",
                .ranks = job.nodes * NodeModel::ranks,
                .nodes = job.nodes,
                .node_list = fmt::format("nid[000000-{:06}]", job.nodes - 1),
                .scope = std::string(recording::scope::step)};
  header.node.host = fmt::format("nid{:06}", node);
  header.node.boot_id = random_hex(32);
  header.node.sockets = 2;
  header.node.allocated_cpus = header.node.cpus = NodeModel::cpus;
  header.node.allocated_gpus = header.node.gpus_installed = NodeModel::gpus;
  return header;
}

recording::Anchor anchor_at(Instant time) {
  return {time, WallTime(490'000h + (time - origin)), time.time_since_epoch(), 0s};
}

/// The node's ranks and their GPUs, as known at `now`.
std::vector<recording::Event> presence_at(const Job& job, int node, Instant now) {
  std::vector<recording::Event> events{anchor_at(origin), anchor_at(now)};
  for (int i = 0; i < NodeModel::ranks; ++i) {
    const int rank = node * NodeModel::ranks + i;
    recording::Execution execution{.key = digest_hex(std::to_string(rank), 16),
                                   .pid = 50'000 + i,
                                   .launch = "4711.0",
                                   .rank = rank,
                                   .device = NodeModel::rank_device(rank),
                                   .begin = origin + 1ms * (i + 1)};
    if (now >= origin + job.duration) {
      const recording::Usage usage{to_seconds(job.duration) * 10.123456, 22'000'000'000 + rank,
                                   4096, 1 << 30};
      execution.end = {.time = now - 1ms * i, .exit_code = 0, .usage = usage};
    }
    events.emplace_back(execution);
    if (now == origin)
      events.emplace_back(
          recording::GpuUse{execution.key, {{NodeModel::gpu_device(i % NodeModel::gpus), 1}}});
  }
  return events;
}

/// What the node's first rank says between two times: it uses its regions in turn, and all of its
/// counters. It names the regions of the current group of 24.
recording::Marks marks_between(std::uint32_t regions, int node, Instant begin, Instant end) {
  constexpr std::uint32_t counters = 12;
  const int rank = node * NodeModel::ranks;
  recording::Marks marks{.source = "markers"};
  marks.processes[0] = {
      .pid = 50'000, .execution = digest_hex(std::to_string(rank), 16), .rank = rank};
  recording::ProcessMarks news{.busiest = end - begin};
  const auto current = static_cast<std::uint32_t>((begin - origin) / 2s % regions);
  const std::uint32_t first = current / usual_regions * usual_regions;
  for (std::uint32_t path = first + 1; path <= std::min(regions, first + usual_regions); ++path)
    marks.paths[path] = {0, fmt::format("phase {}", path)};
  news.uses.push_back({current + 1, 1, end - begin});
  for (std::uint32_t counter = 0; counter < counters; ++counter) {
    marks.counters[counter] = {fmt::format("solver:kernel-{}:flops", counter)};
    news.counters.push_back({.counter = counter, .real = 1e9 * to_seconds(end - origin)});
  }
  marks.ticks.push_back({begin, end, {news}});
  return marks;
}

void write_node(const Job& job, int node) {
  NodeModel model(node, job.rapl_period, origin);
  recording::Description description = model.description();
  description.header = header_of(job, node);
  const std::string described = encode_description(description);
  const Instant end = origin + job.duration;

  std::optional<ProfileModel> profile;
  if (job.profiled) profile.emplace(node, origin);

  std::string out;
  Instant next_repeat = origin;
  for (Instant now = origin; now < end; now += frame_period) {
    if (now >= next_repeat) {
      append_frame(out, recording::FrameKind::description, described);
      append_frame(out, recording::FrameKind::events, encode_events(presence_at(job, node, now)));
      next_repeat = now + (now == origin ? 10s : 5min);
    }
    const Instant until = now + frame_period < end ? now + frame_period : end + 1ms;
    append_frame(out, recording::FrameKind::readings, encode_readings(model.read_until(until)));
    if (job.marked)
      append_frame(out, recording::FrameKind::marks,
                   encode_marks(marks_between(job.regions, node, now, std::min(until, end))));
    if (profile)
      append_frame(out, recording::FrameKind::profile, profile->frame_until(std::min(until, end)));
  }
  if (profile) append_frame(out, recording::FrameKind::profile, profile->last_frame(end));
  std::vector<recording::Event> ending = presence_at(job, node, end);
  ending.emplace_back(recording::Closed{end});
  append_frame(out, recording::FrameKind::description, described);
  append_frame(out, recording::FrameKind::events, encode_events(ending));
  replace_file(job.folder / recording::new_recording_name(description.header->node.host), out);
}

}  // namespace
}  // namespace jobwatt

int main(int count, char** words) try {
  using namespace jobwatt;
  if (count < 5 || count > 7)
    throw Error(
        "usage: generate_run FOLDER NODES SECONDS RAPL_MILLISECONDS [profiled | marked [REGIONS]]");
  const Job job{words[1],
                std::stoi(words[2]),
                1s * std::stoi(words[3]),
                1ms * std::stoi(words[4]),
                count >= 6 && words[5] == std::string_view("marked"),
                count >= 6 && words[5] == std::string_view("profiled"),
                count == 7 ? static_cast<std::uint32_t>(std::stoul(words[6])) : usual_regions};
  fs::create_directories(job.folder);
  for_each_in_parallel(job.nodes, "",
                       [&](std::size_t node) { write_node(job, static_cast<int>(node)); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "generate_run: %s\n", error.what());
  return 1;
}
