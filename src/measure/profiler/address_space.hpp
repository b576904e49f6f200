#pragma once

#include <map>
#include <memory>
#include <string>

#include "measure/profiler/elf_file.hpp"
#include "recording/profile.hpp"

namespace jobwatt::measure::profiler {

/// The files in which a sample has fallen. They go by path and inode, since a job may build a
/// program anew.
using MappedFiles = std::map<std::pair<std::string, std::uint64_t>, std::shared_ptr<ElfFile>>;

/// The code that one process has mapped, or has made at run time.
class AddressSpace {
 public:
  struct Mapping {
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::uint64_t inode = 0;
    std::string path;
    std::shared_ptr<ElfFile> file;
  };

  /// For a process that was running before it was followed.
  static AddressSpace from_proc_maps(std::string_view text);

  /// For a child, which has the same code but names what it adds in a file of its own.
  AddressSpace forked() const;

  void map(std::uint64_t begin, Mapping mapping);
  /// The file and the offset in it; null for code that was made at run time.
  std::pair<ElfFile*, std::uint64_t> file_at(pid_t pid, std::uint64_t address, MappedFiles& files);
  /// By /tmp/perf-PID.map, in which Python and JIT compilers name their code. Null if that lacks
  /// it.
  const recording::Function* generated_at(pid_t pid, std::uint64_t address);
  /// Adds lines of that file, and returns how many bytes they had.
  std::size_t add_generated(std::string_view lines);

  /// Removes that file if Python wrote it, as it did only for the profile.
  static void remove_python_map(pid_t pid);

 private:
  struct Generated {
    std::uint64_t end = 0;
    recording::Function function;
  };

  std::map<std::uint64_t, Mapping> mappings_;
  using GeneratedCode = std::map<std::uint64_t, Generated>;
  /// It is shared with the parent until either adds to it.
  std::shared_ptr<GeneratedCode> generated_ = std::make_shared<GeneratedCode>();
  std::size_t generated_bytes_ = 0;
};

inline bool is_python(const recording::Function& function) { return function.library != "[jit]"; }

}  // namespace jobwatt::measure::profiler
