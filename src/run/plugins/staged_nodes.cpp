#include "run/plugins/staged_nodes.hpp"

#include <algorithm>
#include <set>

#include "analysis/completeness.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "recording/reader.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::run {
namespace {

class HeaderSink : public recording::RecordSink {
 public:
  void describe(const recording::Description& description) override {
    if (description.header) header = description.header;
  }
  void note(const recording::Event& /*event*/) override {}
  void take(std::span<const recording::Block> /*blocks*/) override {}

  std::optional<recording::Header> header;
};

/// From the recording's start alone: analysing it would take long, and tell no more.
bool is_being_recorded(const fs::path& recording) try {
  HeaderSink sink;
  read_recording(recording, sink, UINT64_MAX, [&] { return sink.header.has_value(); });
  // One that is still empty has a sampler that waits for the plugins' first phase.
  if (!sink.header) return true;
  return analysis::state_of({analysis::RecordingFile::at(recording), {.header = *sink.header}}) ==
         analysis::State::running;
} catch (const Error&) {
  return false;
}

}  // namespace

StagedNodes::StagedNodes(fs::path folder, const recording::RunInfo& run, std::string_view own_host)
    : folder_(std::move(folder)),
      nodes_(run.nodes),
      ranks_(run.ranks),
      own_host_(recording::staging_path({}, own_host).stem()) {}

void StagedNodes::add(const recording::NodeStaging& staging) {
  by_host_.insert_or_assign(recording::staging_path({}, staging.host).stem(), staging);
}

StagedNodes::StagingState StagedNodes::look() {
  const std::vector<std::string> names = list_folder(folder_);
  recordings_.clear();
  are_complete_ = false;
  for (const std::string& name : names) {
    if (name.ends_with(".jwr")) recordings_.push_back(name);
    if (!name.ends_with(recording::staging_suffix) || by_host_.contains(fs::path(name).stem()))
      continue;
    if (const auto staging = recording::read_staging(folder_ / name)) add(*staging);
  }
  const std::set<std::string_view> listed(names.begin(), names.end());
  std::set<std::string> awaited;
  StagingState outlook = StagingState::settled;
  for (const std::string& name : recordings_) {
    const std::string host = fs::path(name).stem().stem();
    if (by_host_.contains(host) || host == own_host_) continue;
    awaited.insert(host);
    if (listed.contains(recording::summary_path(name).native())) return StagingState::staging;
    if (outlook == StagingState::settled && is_being_recorded(folder_ / name))
      outlook = StagingState::running;
  }
  if (outlook != StagingState::settled) return outlook;
  if (lacks_unknown_nodes(by_host_.size() + awaited.size())) return StagingState::absent;
  are_complete_ = awaited.empty();
  return StagingState::settled;
}

bool StagedNodes::lacks_unknown_nodes(std::size_t known) const {
  if (nodes_) return static_cast<std::size_t>(*nodes_) > known;
  int ranks = 0;
  for (const auto& [host, staging] : by_host_) ranks += staging.ranks;
  return ranks_ > ranks;
}

std::vector<recording::NodeStaging> StagedNodes::stagings() const {
  std::vector<recording::NodeStaging> stagings;
  stagings.reserve(by_host_.size());
  for (const auto& [host, staging] : by_host_) stagings.push_back(staging);
  std::ranges::sort(stagings, naturally_before, &recording::NodeStaging::host);
  return stagings;
}

std::string StagedNodes::digest() const {
  std::string seen = join(recordings_, " ");
  for (const auto& [host, staging] : by_host_) seen += ' ' + host;
  return digest_hex(seen, 16);
}

}  // namespace jobwatt::run
