#include "base/process.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <ctime>
#include <thread>

#include "base/descriptor.hpp"
#include "measure/sources/job/cpu_budget.hpp"
#include "simulated_kernel.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

using testing::Ge;
using testing::Lt;

void burn_ticks(int ticks) {
  const std::clock_t end = std::clock() + ticks * CLOCKS_PER_SEC / 100;
  while (std::clock() < end) continue;
}

void write_bytes(std::size_t count) {
  write_all(Descriptor::open("/dev/null", O_WRONLY).get(), std::string(count, 'x'));
}

constexpr std::size_t block_size = 64 << 20;

char* filled_block(int sharing) {
  void* block = mmap(nullptr, block_size, PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) _exit(1);
  return static_cast<char*>(std::memset(block, 1, block_size));
}

void in_child(const std::function<void()>& work) {
  if (fork() != 0) return;
  work();
  _exit(0);
}

/// A real subreaper with a real job below it. They keep in step with the test through a socket,
/// which /proc/PID/io does not count.
class TestWrapper {
 public:
  using Job = std::function<void(const TestWrapper&)>;

  explicit TestWrapper(const Job& job) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    pid_ = fork();
    line_ = Descriptor(ends[pid_ == 0 ? 1 : 0]);
    close(ends[pid_ == 0 ? 0 : 1]);
    if (pid_ != 0) {
      await();
      return;
    }
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    write_bytes(77);
    halt();
    in_child([&] { job(*this); });
    while (wait(nullptr) > 0) continue;
    halt();
    _exit(0);
  }
  TestWrapper(const TestWrapper&) = delete;
  TestWrapper& operator=(const TestWrapper&) = delete;
  ~TestWrapper() {
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  pid_t pid() const { return pid_; }
  /// In the job: stands still until the test advances. In the test: lets it run to its next halt.
  void halt() const {
    send(line_.get(), ".", 1, MSG_NOSIGNAL);
    await();
  }
  void advance() const { halt(); }

 private:
  void await() const {
    char byte = 0;
    if (recv(line_.get(), &byte, 1, 0) != 1 && pid_ == 0) _exit(1);
  }

  pid_t pid_;
  Descriptor line_;
};

class JobProcesses : public SimulatedNode {
 protected:
  void SetUp() override { ASSERT_TRUE(discover("process")); }
  std::int64_t written(const std::string& name = "job") { return read().at(name + "/written"); }
  double mebibytes() {
    return static_cast<double>(read().at("job/memory")) * series("job/memory").scale / (1 << 20);
  }
  /// The codes and messages of the warnings at the end of an execution.
  std::string closing_warnings() {
    forget(0);
    read();
    std::string text;
    for (const recording::Notice& warning : sample.warnings())
      text += warning.code + ": " + warning.message;
    return text;
  }
};

TEST_F(JobProcesses, IsUnknownBeforeAnythingIsFollowed) { EXPECT_EQ(read(), Readings{}); }

TEST_F(JobProcesses, AnOrphanCountsOnceAliveAndDead) {
  const TestWrapper wrapper([](const TestWrapper& test) {
    in_child([&] {
      constexpr std::size_t size = 64 << 20;
      if (mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) ==
          MAP_FAILED) {
        return;
      }
      burn_ticks(20);
      write_bytes(1000);
      test.halt();
    });
  });
  follow({.pid = wrapper.pid()});
  EXPECT_EQ(read().at("job/memory"), 0);
  wrapper.advance();
  const Readings alive = read();
  EXPECT_THAT(alive.at("job/cpu-time"), Ge(18));
  EXPECT_THAT(alive.at("job/memory") * std::lround(series("job/memory").scale), Ge(60 << 20));
  EXPECT_EQ(alive.at("job/written"), 1000);
  wrapper.advance();
  const Readings dead = read();
  EXPECT_THAT(dead.at("job/cpu-time"),
              AllOf(Ge(alive.at("job/cpu-time")), Lt(2 * alive.at("job/cpu-time"))));
  EXPECT_EQ(dead.at("job/memory"), 0);
  EXPECT_EQ(dead.at("job/written"), 1000);
}

TEST_F(JobProcesses, ShortLivedProcessesAddUpExactlyWhileBeingRead) {
  const TestWrapper wrapper([](const TestWrapper& test) {
    in_child([&] { test.halt(); });
    for (int round = 0; round < 100; ++round) {
      in_child([] {
        in_child([] { write_bytes(3); });
        write_bytes(7);
      });
      usleep(500);
    }
  });
  follow({.pid = wrapper.pid()});
  wrapper.advance();
  const Deadline deadline = after(30s);
  while (written() < 1000 && !passed(deadline)) continue;
  wrapper.advance();
  EXPECT_EQ(written(), 1000);
}

TEST_F(JobProcesses, WhatTheKernelDropsStaysCounted) {
  const TestWrapper wrapper([](const TestWrapper& test) {
    signal(SIGCHLD, SIG_IGN);
    in_child([&] {
      write_bytes(1000);
      test.halt();
    });
    wait(nullptr);
    test.halt();
    write_bytes(5);
  });
  follow({.pid = wrapper.pid()});
  for (const int expected : {1000, 1000, 1005}) {
    wrapper.advance();
    EXPECT_EQ(written(), expected);
  }
}

/// One child that is seen, and then twenty of a tick each that are not.
void start_unwaited_children(const TestWrapper& test) {
  in_child([&] { test.halt(); });
  wait(nullptr);
  test.halt();
  for (int child = 0; child < 20; ++child) {
    in_child([] { burn_ticks(1); });
    wait(nullptr);
  }
  test.halt();
}

class UnwaitedChildren : public JobProcesses, public testing::WithParamInterface<bool> {};

TEST_P(UnwaitedChildren, CountAlthoughTheKernelDropsThem) {
  const Instant begin = BootClock::now();
  const TestWrapper wrapper([](const TestWrapper& test) {
    struct sigaction action{};
    action.sa_handler = GetParam() ? SIG_IGN : SIG_DFL;
    action.sa_flags = GetParam() ? 0 : SA_NOCLDWAIT;  // /proc does not show this flag.
    sigaction(SIGCHLD, &action, nullptr);
    start_unwaited_children(test);
  });
  follow({.pid = wrapper.pid()});
  for (int halt = 0; halt < 3; ++halt) {
    wrapper.advance();
    read();
  }
  // The children run in turn, so the time that has passed bounds theirs, whatever a fork costs.
  const auto passed_ticks = (BootClock::now() - begin) / 10ms;
  EXPECT_THAT(read().at("job/cpu-time"), AllOf(Ge(19), Lt(passed_ticks * 3 / 2)));
}

INSTANTIATE_TEST_SUITE_P(ByDispositionOrFlag, UnwaitedChildren, testing::Bool());

TEST_F(JobProcesses, WithoutPerfEventsDroppedChildrenGetAWarning) {
  SimulatedKernel kernel;
  kernel.perf_verdict = [](const perf_event_attr&) { return EACCES; };
  const TestWrapper wrapper([](const TestWrapper& test) {
    signal(SIGCHLD, SIG_IGN);
    in_child([&] {
      burn_ticks(2);
      test.halt();
    });
    wait(nullptr);
    burn_ticks(10);
    test.halt();
  });
  follow({.pid = wrapper.pid()});
  wrapper.advance();
  const std::int64_t of_child = read().at("job/cpu-time");
  EXPECT_EQ(closing_warnings(), "");
  const Nanos child_age =
      BootClock::now() - Instant(stat_process(wrapper.pid())->start_ticks * 10ms);
  std::this_thread::sleep_for(10 * child_age);
  wrapper.advance();
  // The child's total is gone from /proc, and that does not hide what its parent has gained.
  EXPECT_THAT(read().at("job/cpu-time"), Ge(of_child + 9));
  EXPECT_THAT(closing_warnings(),
              AllOf(HasSubstr("cpu-time-incomplete"), HasSubstr("ignores SIGCHLD")));
}

/// A job with one block of memory and four forks, each of which does `work` with it. It halts once
/// they have started, and again once they are done.
TestWrapper::Job forks_of_a_block(int sharing, void (*work)(char* block)) {
  return [=](const TestWrapper& test) {
    char* block = filled_block(sharing);
    std::array<int, 2> working{};
    if (pipe(working.data()) != 0) _exit(1);
    for (int child = 0; child < 4; ++child) {
      in_child([&] {
        work(block);
        close(working[1]);
        pause();
      });
    }
    close(working[1]);
    test.halt();
    if (char none = 0; ::read(working[0], &none, 1) == 0) test.halt();
  };
}

struct MemoryCase {
  const char* name;
  int sharing;
  void (*work)(char* block);
  int blocks;
};

class ForkedMemory : public JobProcesses, public testing::WithParamInterface<MemoryCase> {};

TEST_P(ForkedMemory, EachPageCountsOnce) {
  const TestWrapper wrapper(forks_of_a_block(GetParam().sharing, GetParam().work));
  follow({.pid = wrapper.pid()});
  wrapper.advance();
  const double truth = 64 * GetParam().blocks;
  double peak = 0;
  const auto note_peak = [&] { return peak = std::max(peak, mebibytes()); };
  // On a slow machine, more readings during the work would use up the CPU budget for measuring.
  note_peak();
  wrapper.advance();
  ASSERT_TRUE(eventually([&] { return note_peak() >= truth; })) << peak;
  std::this_thread::sleep_for(600ms);  // Then the proportional sizes may be measured again.
  // The rest is the test program, of which the job is a fork.
  const auto own_mebibytes = (stat_process(getpid())->resident_pages * getpagesize()) >> 20;
  EXPECT_THAT(note_peak(), Lt(truth + static_cast<double>(own_mebibytes) + 32));
  EXPECT_EQ(closing_warnings(), "");
}

void fill_block(char* block) { std::memset(block, 2, block_size); }

INSTANTIATE_TEST_SUITE_P(Sharing, ForkedMemory,
                         testing::Values(MemoryCase{"Inherited", MAP_PRIVATE, [](char*) {}, 1},
                                         MemoryCase{"MappedShared", MAP_SHARED, fill_block, 1},
                                         MemoryCase{"CopiedOnWrite", MAP_PRIVATE, fill_block, 5},
                                         MemoryCase{"AllocatedByEach", MAP_PRIVATE,
                                                    [](char*) { filled_block(MAP_PRIVATE); }, 5}),
                         [](const auto& each) { return each.param.name; });

TEST_F(JobProcesses, APeakBetweenTwoReadingsIsSeenOnce) {
  const TestWrapper wrapper([](const TestWrapper& test) {
    test.halt();
    munmap(filled_block(MAP_PRIVATE), block_size);
    test.halt();
  });
  follow({.pid = wrapper.pid()});
  wrapper.advance();
  const double before = mebibytes();
  wrapper.advance();
  EXPECT_THAT(mebibytes(), Ge(before + 60));
  EXPECT_THAT(mebibytes(), Lt(before + 4));
}

TEST(CpuBudget, WorkBeyondTheAllowanceHasToWait) {
  CpuBudget budget(200ms, 0.001);
  budget.spend(150ms);
  EXPECT_TRUE(budget.has_credit());
  budget.spend(150ms);
  EXPECT_FALSE(budget.has_credit());
}

TEST_F(JobProcesses, AHelperAndItsChildrenAreLeftOut) {
  const TestWrapper wrapper([](const TestWrapper& test) {
    test.halt();
    become_helper("test");
    in_child([&] {
      write_bytes(1000);
      test.halt();
    });
    wait(nullptr);
  });
  follow({.pid = wrapper.pid()});
  wrapper.advance();
  EXPECT_GT(read().at("job/memory"), 0);
  wrapper.advance();
  EXPECT_THAT(read(), AllOf(Contains(Pair("job/memory", 0)), Contains(Pair("job/written", 0))));
}

TEST_F(JobProcesses, ANamedDeviceCarriesOnAndAnEnclosedOneIsNotAdded) {
  const auto job = [](const TestWrapper&) { write_bytes(100); };
  for (const int round : {1, 2}) {
    const TestWrapper outer(job);
    const TestWrapper inner(job);
    follow({.pid = outer.pid(), .device = "rank-0"});
    follow({.pid = inner.pid(), .device = "rank-1", .enclosed = true});
    outer.advance();
    inner.advance();
    for (const char* name : {"job", "rank-0", "rank-1"}) EXPECT_EQ(written(name), 100 * round);
    forget(outer.pid());
    forget(inner.pid());
    read();                       // their last
    EXPECT_EQ(read().size(), 6);  // the job's own series
    EXPECT_EQ(written(), 100 * round);
  }
}

TEST_F(JobProcesses, AJobThatAlreadyRunsCountsFromWhenItIsFollowed) {
  const TestWrapper wrapper([](const TestWrapper& test) {
    write_bytes(1000);
    test.halt();
    write_bytes(5);
    test.halt();
  });
  wrapper.advance();
  follow({.pid = wrapper.pid()});
  wrapper.advance();
  EXPECT_EQ(written(), 5);
}

TEST_F(JobProcesses, MoreProcessesThanDescriptorsAreAllCounted) {
  const TestWrapper wrapper([](const TestWrapper& test) {
    for (int child = 0; child < 50; ++child) {
      in_child([] {
        write_bytes(10);
        pause();
      });
    }
    test.halt();
  });
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{64, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &low);
  follow({.pid = wrapper.pid()});
  wrapper.advance();
  EXPECT_TRUE(eventually([&] { return written() == 500; }));
  EXPECT_LT(open_descriptors().size(), 40);
  setrlimit(RLIMIT_NOFILE, &usual);
}

}  // namespace
}  // namespace jobwatt::measure
