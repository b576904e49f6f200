#pragma once

#include <deque>
#include <map>
#include <vector>

#include "analysis/added_meters.hpp"
#include "analysis/attribution/mark_accumulator.hpp"
#include "analysis/energy_accumulator.hpp"
#include "analysis/node_summary.hpp"
#include "analysis/profile/profile_accumulator.hpp"
#include "recording/reader.hpp"

namespace jobwatt::analysis {

/// Turns one recording into figures as it streams by, in memory that does not grow with its length.
/// Readings wait in their tracks until slow sources and late events have caught up, and are then
/// entered in the accumulator and forgotten.
class NodeAnalysis : public recording::RecordSink {
 public:
  /// `added` has to outlive it.
  explicit NodeAnalysis(OtherRecordings elsewhere = {}, AnalysisObserver* observer = nullptr,
                        std::span<const AddedMeter> added = {});

  void describe(const recording::Description& description) override;
  void note(const recording::Event& event) override;
  void take(std::span<const recording::Block> blocks) override;
  void take_marks(const recording::Marks& marks) override { take_marks(Dimension::region, marks); }
  void take_marks(Dimension dimension, const recording::Marks& marks);
  void take_profile(const recording::Profile& profile) override;

  /// As if the recording ended here, or at `until`. To look while it goes on, finish a copy.
  NodeSummary finish(Instant until = Instant::max()) &&;

  /// For following many recordings at once: it holds fewer readings, and takes more time.
  void settle_at_every_frame() { settles_in_bulk_ = false; }
  const Tracks& tracks() const { return tracks_; }
  const EnergyAccumulator& accumulator() const { return accumulator_; }

 private:
  struct AddedTrack {
    const AddedMeter* meter;
    TrackIndex track;
    std::size_t readings_taken = 0;
  };

  void take_added_readings(Instant until);
  void add(const recording::Anchor& anchor);
  void add(const recording::Execution& execution);
  void add(const recording::GpuUse& use) { active_.add(use); }
  void add(const recording::Notice& notice);
  void add(const recording::Closed& closed);
  void add(const recording::ControlEvent& control_event);
  void settle(Instant until, bool at_end);
  void settle_profiles(Instant until);
  void summarise_profiles();

  NodeSummary summary_;
  Tracks tracks_;
  std::vector<AddedTrack> added_;
  ActiveExecutions active_;
  EnergyAccumulator accumulator_;
  std::map<Dimension, MarkAccumulator> dimensions_;
  std::map<recording::ProfileKind, ProfileAccumulator> profiles_;
  AnalysisObserver* observer_;
  std::optional<recording::Anchor> last_anchor_;
  std::deque<Instant> frame_ends_;
  Instant latest_{};
  Instant settled_{};
  Instant next_settling_{};
  bool settles_in_bulk_ = true;
  std::size_t unsettled_readings_ = 0;
};

/// The imported ones, and Slurm's if the node needs it. Throws Error.
AddedMeters added_meters_for(const fs::path& path, std::uint64_t length);

/// A file, or its first `length` bytes, with the meters that were added to it, and with a warning
/// for any damage. Throws Error.
NodeSummary analyse_recording(const fs::path& path, std::uint64_t length,
                              const OtherRecordings& elsewhere = {},
                              AnalysisObserver* observer = nullptr);

}  // namespace jobwatt::analysis
