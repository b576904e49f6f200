#include <cstring>
#include <span>

#include "base/error.hpp"
#include "fuzz/target.hpp"
#include "markers/shm/mapping.hpp"
#include "markers/shm/thread_writer.hpp"
#include "measure/sources/markers/process_translator.hpp"

namespace jobwatt::fuzz {
namespace {

/// A job that marks and scribbles, and the sampler's side of its memory.
class ScribblingJob {
 public:
  ScribblingJob() {
    segment_->ready.set(markers::magic);
    segment_->threads_used = 1;
  }
  ScribblingJob(const ScribblingJob&) = delete;
  ScribblingJob& operator=(const ScribblingJob&) = delete;
  ~ScribblingJob() {
    markers::ThreadWriter::destroy(writer_);
    names_->regions.clear();
    names_->counters.clear();
  }

  void step(char action, char name, std::uint8_t place, std::int64_t word) {
    const std::uint32_t region = names_->regions.intern({&name, 1}, 0);
    const std::uint32_t counter = names_->counters.intern({&name, 1}, place % 4);
    now_ += place;
    if (action == '(') writer_->begin(region, [&] { return now_; });
    if (action == ')') writer_->end(region, now_);
    if (action == '+') writer_->add(counter, word);
    if (action == '~') writer_->add(counter, std::bit_cast<double>(word));
    if (action == '=') writer_->set(counter, std::bit_cast<double>(word), now_);
    if (action == '?') read();

    markers::ThreadSlot& slot = segment_->threads[0];
    const std::map<char, void*> areas{{'H', segment_.get()},
                                      {'N', &segment_->region_names[region]},
                                      {'M', &segment_->counter_names[counter]},
                                      {'T', &slot},
                                      {'U', &segment_->threads[1]},
                                      {'C', slot.counters.data()},
                                      {'P', slot.paths.data()}};
    if (!areas.contains(action)) return;
    scribbled_ = true;
    std::memcpy(static_cast<char*>(areas.at(action)) + std::size_t{place} % 32 * 4, &word, 8);
  }

  void read() {
    const auto reading = reader_.read({std::exchange(read_at_, now_), now_, origin});
    require(reading || scribbled_, "what a writer wrote is never refused");
    if (!reading) throw Error("the process is dropped");
    recording::Marks marks;
    recording::ProcessMarks news =
        translator_.translate(*reading, Instant(1000s), node_names_, marks);
    news.counters = translator_.release_counters();
    for (const recording::PathUse& use : news.uses) node_names_.describe_path(use.path, marks);
    for (const recording::CounterValue& each : news.counters)
      node_names_.describe_counter(each.counter, marks);
    for (const recording::RegionEvents& timeline : news.timelines) {
      for (const recording::RegionEdge& edge : timeline.edges)
        node_names_.describe_path(edge.path, marks);
    }
    marks.processes[0] = {};
    marks.ticks.push_back({.processes = {news}});
    // The frame also holds the marks of the node's other processes.
    require(recording::decode_marks(encode_marks(marks)).has_value(), "no job can spoil a frame");
  }

 private:
  static constexpr markers::Ticks origin = 1000;

  markers::MappedSegment segment_{
      markers::map_segment(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1)};
  std::unique_ptr<markers::NameTables> names_ = std::make_unique<markers::NameTables>();
  markers::ThreadWriter* writer_ = markers::ThreadWriter::create(*segment_, 0, *names_);
  markers::SegmentReader reader_{*segment_};
  measure::ProcessTranslator translator_;
  measure::NodeNames node_names_{{}};
  markers::Ticks now_ = origin;
  markers::Ticks read_at_ = origin;
  bool scribbled_ = false;
};

}  // namespace

/// Each step is an action, a name, a place, eight bytes of a word and one that is not used.
void shared_memory(std::string_view input) {
  ScribblingJob job;
  for (; input.size() >= 12; input.remove_prefix(12)) {
    std::int64_t word = 0;
    std::memcpy(&word, &input[3], sizeof word);
    job.step(input[0], input[1], static_cast<std::uint8_t>(input[2]), word);
  }
  job.read();
}

}  // namespace jobwatt::fuzz
