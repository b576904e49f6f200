#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "markers/shm/listener.hpp"
#include "markers/shm/received_memory.hpp"
#include "markers/shm/tick_clock.hpp"
#include "measure/sources/markers/process_translator.hpp"
#include "measure/sources/markers/shell_marks.hpp"
#include "measure/sources/markers/unreachable.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// Gathers the markers of every process on a node, a tick at a time.
class MarkCollector final : public JobSource {
 public:
  /// `address` is a path or "@NAME". It is taken only while there is an execution, so that it is
  /// free for the next sampler of the run as soon as this one has no more use for it.
  MarkCollector(std::string address, std::vector<std::string> selectors, FindRank find_rank,
                SegmentSink keep_segment = {})
      : address_(std::move(address)),
        find_rank_(find_rank),
        keep_segment_(std::move(keep_segment)),
        names_(std::move(selectors)) {
    add_device({.name = std::string(device_name::job)});
  }

  void started(const ExecutionInfo& execution) override;
  /// Its processes are read once more, and then let go even if they live on.
  void ended(const std::string& execution) override;

  /// What happened since the last call. It is empty, and next to free, for a job without markers.
  recording::Marks collect(Instant now);
  void read(Sample& sample) override;

  /// True while no process marks and none has connected. When one does, `wake` is called.
  bool is_idle() const override;
  void set_wake_callback(const std::function<void()>& wake) override { wake_ = wake; }

  /// Timelines may take this many edges at once, and then this many a second.
  static constexpr double edge_reserve = 500'000;
  static constexpr double edges_per_second = 500;
  static constexpr std::size_t max_processes = 4096;

 private:
  struct MarkedMemory {
    std::uint32_t number;
    recording::MarkedProcess process;
    std::optional<markers::ReceivedMemory> memory;
    std::unique_ptr<ShellMarks> shell;  ///< Instead of `memory`.
    markers::SegmentReader reader;
    std::optional<std::string> variables;  ///< Until its wrapper has been asked to keep its memory.
    ProcessTranslator translator;
    bool ended = false;
    std::string within;         ///< The innermost execution around it that is a region.
    bool is_execution = false;  ///< It holds the one region that its whole execution is.
    ino_t inode = 0;            ///< Of `memory`.
  };
  struct ExecutionState {
    ExecutionInfo info;
    std::string within;  ///< The innermost execution that is a region: itself, or one around it.
    std::vector<std::string> regions;  ///< The names of all such, the outermost first.
    bool is_new = true;
    ShellMarks* shell = nullptr;
    bool ended = false;
  };

  ExecutionState* execution_of(const markers::MarkerMessage& message);
  std::vector<markers::MarkerMessage> with_earlier_segments(
      std::vector<markers::MarkerMessage> sent) const;
  void admit(const markers::MarkerMessage& message, recording::Marks& marks);
  MarkedMemory& add_marking(const ExecutionState& execution, recording::MarkedProcess process,
                            std::optional<markers::ReceivedMemory> memory, recording::Marks& marks);
  void begin_execution_regions(recording::Marks& marks);
  void leave_out_inner_time(recording::MarkTick& tick) const;
  void send_segments_to_wrappers();
  recording::ProcessMarks read_process(MarkedMemory& marking, Instant now, recording::Marks& marks);
  void thin_timelines(recording::MarkTick& tick);
  void release_counters(recording::MarkTick& tick);
  void describe(const MarkedMemory& marking, const recording::ProcessMarks& process_marks,
                recording::Marks& marks) const;
  void look_for_unreachable(Instant now, recording::Marks& marks);

  std::string address_;
  FindRank find_rank_;
  SegmentSink keep_segment_;
  NodeNames names_;
  markers::TickClock clock_;
  std::function<void()> wake_;
  std::optional<markers::MarkerListener> listener_;
  std::string listener_failure_;
  std::map<std::string, ExecutionState> executions_;
  std::list<MarkedMemory> markings_;
  std::uint32_t next_number_ = 0;
  Instant last_tick_ = BootClock::now();
  Instant counters_released_;
  UnreachableSearch search_;
  double edge_allowance_ = edge_reserve;
};

}  // namespace jobwatt::measure
