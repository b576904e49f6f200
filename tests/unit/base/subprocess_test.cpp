#include "base/subprocess.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace jobwatt {
namespace {

auto shell(const char* script) {
  return [script] { execl("/bin/sh", "sh", "-c", script, nullptr); };
}

std::string output_of(Subprocess& process) {
  std::string output;
  while (process.read_some(output, after(30s))) continue;
  return output;
}

TEST(Subprocess, GivesItsOutputErrorsAndStatus) {
  Subprocess process(shell("echo out; echo error >&2; exit 3"), {"test"});
  EXPECT_EQ(output_of(process), "out\n");
  EXPECT_EQ(process.errors(), "error\n");
  EXPECT_EQ(process.ending().value().status, W_EXITCODE(3, 0));
}

TEST(Subprocess, GivesWhatItsBodyThrows) {
  Subprocess process([] { throw Error("no such meter"); }, {"test"});
  output_of(process);
  EXPECT_EQ(process.errors(), "no such meter");
}

TEST(Subprocess, IsKilledAtItsTimeout) {
  Subprocess process(shell("sleep 60"), {.role = "test", .timeout = 50ms});
  output_of(process);
  EXPECT_EQ(process.ending().value().status, std::nullopt);
}

TEST(Subprocess, TakesAlongADescendantThatLeftItsSession) {
  Subprocess process(shell("setsid sleep 60 & echo $!"), {"test"});
  const pid_t descendant = std::stoi(output_of(process));
  EXPECT_TRUE(process.ending().value().left_children);
  EXPECT_EQ(kill(descendant, 0), -1);
}

}  // namespace
}  // namespace jobwatt
