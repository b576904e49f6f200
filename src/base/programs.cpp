#include "base/programs.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/process.hpp"

namespace jobwatt {
namespace {

constexpr const char* extras_name = "jobwatt-extras";

fs::path beside(const fs::path& program, const fs::path& relative) {
  return (program.parent_path() / relative).lexically_normal();
}

}  // namespace

fs::path core_program() {
  const fs::path self = fs::read_symlink("/proc/self/exe");
  return self.filename() == extras_name ? beside(self, JOBWATT_EXTRAS_TO_BIN "/jobwatt") : self;
}

fs::path extras_program() { return beside(core_program(), JOBWATT_BIN_TO_EXTRAS) / extras_name; }

fs::path profiler_program() { return extras_program().replace_filename("jobwatt-profiler"); }

fs::path data_folder() { return beside(core_program(), JOBWATT_BIN_TO_DATA); }

void become_program(const fs::path& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program);
  ::execv(program.c_str(), c_strings(arguments).data());
  throw Error(cannot("run", program));
}

}  // namespace jobwatt
