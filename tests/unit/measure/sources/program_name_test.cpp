#include "measure/sources/job/program_name.hpp"

#include <algorithm>

#include <gtest/gtest.h>

namespace jobwatt::measure {
namespace {

std::string name_of(std::string_view comm, std::string words) {
  std::ranges::replace(words += ' ', ' ', '\0');
  return program_name(comm, words);
}

TEST(ProgramName, HasAnInterpretersScriptAndNoOtherArgument) {
  EXPECT_EQ(name_of("gzip", "/bin/gzip -9 data"), "gzip");
  EXPECT_EQ(name_of("python3.12", "/opt/bin/python3.12 -u -W ignore src/train.py --key k"),
            "python3.12 train.py");
  EXPECT_EQ(name_of("train.py", "/usr/bin/python3 ./train.py"), "python3 train.py");
  EXPECT_EQ(name_of("python", "python -m torch.distributed.run train.py"),
            "python -m torch.distributed.run");
  EXPECT_EQ(name_of("R", "/usr/lib/R/bin/exec/R --no-echo --file=fit.R"), "R fit.R");
  EXPECT_EQ(name_of("java", "java -Xmx4g -jar gatk.jar call"), "java gatk.jar");
  EXPECT_EQ(name_of("python", "python -uc print(key)"), "python");
  EXPECT_EQ(name_of("bash", "bash -ec login;secret"), "bash");
  EXPECT_EQ(name_of("bash", "bash -cx ./login"), "bash");
  EXPECT_EQ(name_of("sh", "sh -s /token"), "sh");
  EXPECT_EQ(name_of("python", "python -cimport(x) secret"), "python");
  EXPECT_EQ(name_of("bash", "bash -euo pipefail steps/build.sh"), "bash build.sh");
  EXPECT_EQ(name_of("perl", "perl -ne print"), "perl");
}

TEST(ProgramName, IsWholeWhereTheKernelCutsIt) {
  EXPECT_EQ(name_of("molecular_dynam", "./molecular_dynamics in"), "molecular_dynamics");
  EXPECT_EQ(program_name("cc1plus", ""), "cc1plus");
}

}  // namespace
}  // namespace jobwatt::measure
