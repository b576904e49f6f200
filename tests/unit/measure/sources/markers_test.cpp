#include <sys/mman.h>
#include <unistd.h>

#include <gmock/gmock.h>

#include "base/ids.hpp"
#include "measure/sources/markers/collector.hpp"

namespace jobwatt::measure {
namespace {

using markers::MessageKind;
using namespace std::string_view_literals;

class Markers : public testing::Test {
 protected:
  Markers() { collector.started({.key = "here", .is_whole_node = true}); }

  static Descriptor make_memory(int seals) {
    Descriptor memory(::memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    EXPECT_EQ(::ftruncate(memory.get(), sizeof(markers::Segment)), 0);
    EXPECT_EQ(::fcntl(memory.get(), F_ADD_SEALS, seals), 0);
    return memory;
  }

  void hand_over(const Descriptor& memory) const {
    const auto sampler = markers::Destination::parse(("elsewhere," + address).c_str());
    ASSERT_TRUE(sampler.send(MessageKind::segment, 0, "RANK=5\0"sv, memory.get()));
  }

  Descriptor connect() const {
    Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    const auto name = markers::SocketAddress::of(address);
    EXPECT_EQ(::connect(socket.get(), name.get(), name.length), 0);
    return socket;
  }

  std::string problem() {
    const recording::Marks marks = collector.collect(BootClock::now());
    return marks.problems.empty() ? "" : marks.problems[0].message;
  }

  std::string address = "@jobwatt-test-" + random_hex(12);
  MarkCollector collector{
      address, {}, [](const Environment& variables) { return variables.integer("RANK"); }};
};

TEST_F(Markers, AWatchedNodeRecordsValuesAndTimelinesByRankAndThread) {
  const Descriptor memory = make_memory(F_SEAL_SHRINK);
  const markers::MappedSegment segment(
      markers::map_segment(PROT_READ | PROT_WRITE, MAP_SHARED, memory.get()));
  segment->ready.set(markers::magic);
  const auto names = std::make_unique<markers::NameTables>();
  for (const std::uint32_t thread : {0, 1}) {
    auto* writer = markers::ThreadWriter::create(*segment, segment->threads_used++, *names);
    writer->add(names->counters.intern("a:b:c", 1), std::int64_t{10 + thread});
    if (thread == 1) writer->begin(names->regions.intern("solve", 0), markers::monotonic_ns);
    markers::ThreadWriter::destroy(writer);
  }
  names->counters.clear();
  names->regions.clear();
  hand_over(memory);

  const recording::Marks marks =
      recording::decode_marks(encode_marks(collector.collect(BootClock::now()))).value();
  const recording::ProcessMarks& news = marks.ticks.at(0).processes.at(0);
  EXPECT_EQ(marks.processes.at(news.process).rank, 5);
  EXPECT_EQ(marks.processes.at(news.process).execution, "here");
  const recording::CounterValue& value = news.counters.at(1);
  EXPECT_EQ(std::tuple(marks.counters.at(value.counter).name, value.thread, value.whole),
            std::tuple("a:b:c", 1, 11));
  EXPECT_EQ(news.timelines.at(0).thread, 1);
  EXPECT_EQ(marks.paths.at(news.timelines[0].edges.at(0).path).region, "solve");
}

TEST_F(Markers, MemoryThatCouldShrinkUnderTheSamplerIsRefused) {
  hand_over(make_memory(F_SEAL_GROW));
  EXPECT_THAT(problem(), testing::HasSubstr("did not send sealed memory"));
  hand_over(Descriptor());
  EXPECT_THAT(problem(), testing::HasSubstr("did not send sealed memory"));
}

TEST_F(Markers, ASilentCallerHoldsUpNobodyAndAnotherVersionIsNamed) {
  const Descriptor silent = connect();
  EXPECT_EQ(problem(), "");
  write_all(connect().get(), std::string(sizeof(markers::MessageHead), 'x'));
  EXPECT_THAT(problem(), testing::HasSubstr("does not match this jobwatt"));
}

TEST_F(Markers, TheAddressIsFreeOnceTheLastExecutionHasEnded) {
  collector.ended("here");
  EXPECT_EQ(problem(), "");
  EXPECT_NO_THROW(markers::MarkerListener{address});
}

}  // namespace
}  // namespace jobwatt::measure
