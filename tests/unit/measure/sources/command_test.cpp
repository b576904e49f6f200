#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/process.hpp"
#include "base/text.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

class MeterCommand : public SimulatedNode {
 protected:
  void start(const std::string& command) {
    context.meter_command = "cd " + shell_words({root.path()}) + "; " + command;
    ASSERT_TRUE(discover("command"));
  }

  /// A loaded machine can make any run of the command late, so a test asks until it has an answer.
  Readings first_readings() {
    Readings readings;
    eventually([&] { return !(readings = read()).empty(); });
    return readings;
  }
  bool fails_with(const std::string& text) {
    return eventually([&] {
      read();
      return contains(failure(), text);
    });
  }

  Readings readings_of(const std::string& output) {
    root.write("output", output);
    start("cat output");
    return first_readings();
  }

  /// Those that the command has written to the file `pids`.
  std::vector<pid_t> await_pids(std::size_t count) {
    std::vector<pid_t> pids;
    EXPECT_TRUE(eventually([&] {
      pids.clear();
      const std::string text = read_file(root.path() / "pids").value_or("");
      for (const std::string_view line : split(text, '\n')) {
        if (const auto pid = parse_integer<pid_t>(line)) pids.push_back(*pid);
      }
      return pids.size() >= count;
    }));
    return pids;
  }

  static void expect_gone(const std::vector<pid_t>& pids) {
    for (const pid_t pid : pids) EXPECT_TRUE(eventually([&] { return !stat_process(pid); })) << pid;
  }

  static constexpr const char* escaping_children =
      "trap '' TERM HUP PIPE; echo $$ >> pids; sleep 100 & echo $! >> pids; "
      "setsid sh -c 'sleep 100 & echo $! >> pids'; echo node 1 W; wait";
};

TEST_F(MeterCommand, ConvertsUnits) {
  EXPECT_EQ(readings_of("a 1.5 kW\nb 250 mW\nc 2 Wh\nd 1e-3 kWh\ne 5000 uJ\nf 2 MJ\ng +3 watts\n"
                        "h 1 kJ\ncpu -4.25 degC"),
            (Readings{{"a/power", 1'500'000},
                      {"b/power", 250},
                      {"c/energy", 7'200'000},
                      {"d/energy", 3'600'000},
                      {"e/energy", 5},
                      {"f/energy", 2'000'000'000},
                      {"g/power", 3000},
                      {"h/energy", 1'000'000},
                      {"gauges/cpu-degC", -4'250'000}}));
  EXPECT_EQ(series("a/power").scale, 1e-3);
  EXPECT_TRUE(series("c/energy").is_counter);
  EXPECT_EQ(series("gauges/cpu-degC").scale, 1e-6);
  EXPECT_EQ(device("gauges").kind, DeviceKind::other);
}

TEST_F(MeterCommand, AcceptsTextAsEditorsSaveIt) {
  EXPECT_EQ(
      readings_of("\xEF\xBB\xBFnode\t231.5  W \r\n\r\n# a remark\r\ncpu 80 W # two\rdram 9 W"),
      (Readings{{"node/power", 231'500}, {"cpu/power", 80'000}, {"dram/power", 9'000}}));
  EXPECT_EQ(failure(), "");
}

TEST_F(MeterCommand, NamesDecideWhatIsCountedAndNothingCountsTwice) {
  readings_of(
      "node-psu1 1 W\nNode-psu2 1 W\nwall 2 W\nnode 2 W\nnodes 1 W\ncpu0 1 W\ncpu 1 W\ndram 1 J\n");
  EXPECT_THAT(devices(), ElementsAre("node-psu1 node", "Node-psu2 node", "wall other", "node other",
                                     "nodes other", "cpu0 cpu", "cpu other", "dram dram"));
  EXPECT_TRUE(eventually([&] {
    start("echo outlet3 80 W");
    return contains(found.problem, "not counted");
  }));
}

TEST_F(MeterCommand, AWrongLineIsQuotedAndTheOthersCount) {
  for (const std::string line : {"node 1,5 W", "node 230W", "node nan W", "node -3 W", "no/de 1 W",
                                 "node 1 W extra", "node 1e30 J"}) {
    EXPECT_EQ(readings_of(line + "\ncpu 2 W\n"), (Readings{{"cpu/power", 2000}}));
    EXPECT_TRUE(fails_with('"' + line + '"')) << failure();
  }
}

TEST_F(MeterCommand, OneThatExitsRunsForEachReading) {
  EXPECT_EQ(readings_of("node 1 W\n"), (Readings{{"node/power", 1000}}));
  put("output", "cpu 2 W");
  EXPECT_TRUE(eventually([&] { return read() == Readings{{"cpu/power", 2000}}; }));
  fs::remove(root.path() / "output");
  EXPECT_TRUE(fails_with("exited with status 1: cat: output")) << failure();
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(MeterCommand, OneThatPausesBetweenItsLinesGivesWholeReadings) {
  start("echo node-a 1 W; sleep 0.2; echo node-b 2 W");
  ASSERT_TRUE(eventually([&] { return read().size() == 2; }));
  EXPECT_EQ(read(), (Readings{{"node-a/power", 1000}, {"node-b/power", 2000}}));
}

TEST_F(MeterCommand, OneThatKeepsPrintingRunsOnceAndItsPowerIsAveraged) {
  start(
      "echo $$ >> pids; echo node 1 W; until [ -e go ]; do sleep 0.01; done; "
      "printf 'node 100 W\\nnode 5 J\\nnode 300 W\\nnode 6 J\\nnode 9'; echo $$ >> pids; sleep "
      "100");
  EXPECT_EQ(first_readings(), (Readings{{"node/power", 1000}}));
  put("go", "");
  const std::vector<pid_t> pids = await_pids(2);
  EXPECT_EQ(read(), (Readings{{"node/power", 200'000}, {"node/energy", 6000}}));
  EXPECT_THAT(pids, ElementsAre(pids[0], pids[0]));
  EXPECT_TRUE(fails_with("no reading in time"));
  EXPECT_THAT(read(), IsEmpty()) << "an old value does not stand for ever";
}

TEST_F(MeterCommand, AHungOneDoesNotHoldUpTheReading) {
  start("sleep 100");
  EXPECT_THAT(found.problem, HasSubstr("no reading in time"));
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(MeterCommand, AFloodIsBounded) {
  start("seq -f 'n%.0f 1 W' 300; sleep 100");
  EXPECT_TRUE(contains(found.problem, "256 different") || fails_with("256 different"));
  EXPECT_EQ(found.source->catalog().series.size(), 256);
  start("head -c 2000 /dev/zero | tr '\\0' x; echo");
  EXPECT_TRUE(fails_with("over 1024 bytes"));
  start("yes >&2 & yes node 5 W");
  EXPECT_EQ(first_readings(), (Readings{{"node/power", 5000}}));
}

TEST_F(MeterCommand, StartsWithDefaultSignals) {
  sigset_t blocked;
  sigset_t usual;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &blocked, &usual);
  const auto on_pipe = signal(SIGPIPE, SIG_IGN);
  const auto on_child = signal(SIGCHLD, SIG_IGN);
  // The last eight digits are the standard signals.
  start(R"(exec sed -En 's/^Sig(Blk|Ign):.*(.{8})$/\1 \2 W/p' /proc/self/status)");
  EXPECT_EQ(first_readings(), (Readings{{"Blk/power", 0}, {"Ign/power", 0}}));
  found = {};
  signal(SIGCHLD, on_child);
  signal(SIGPIPE, on_pipe);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

TEST_F(MeterCommand, NothingOutlivesTheSource) {
  start(escaping_children);
  const std::vector<pid_t> pids = await_pids(3);
  found = {};
  expect_gone(pids);
}

TEST_F(MeterCommand, NothingOutlivesAKilledSampler) {
  const pid_t sampler = fork();
  ASSERT_GE(sampler, 0);
  if (sampler == 0) {
    setpgid(0, 0);
    start(escaping_children);
    pause();
    _exit(0);
  }
  const std::vector<pid_t> pids = await_pids(3);
  kill(-sampler, SIGKILL);
  waitpid(sampler, nullptr, 0);
  expect_gone(pids);
}

}  // namespace
}  // namespace jobwatt::measure
