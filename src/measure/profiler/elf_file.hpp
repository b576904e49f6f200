#pragma once

#include <gelf.h>

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/files.hpp"
#include "measure/profiler/unwind_rule.hpp"

namespace jobwatt::measure::profiler {

/// As people write it: demangled, and without a compiler's suffixes such as ".cold".
std::string function_name(std::string_view symbol);

/// A program or a library, shared by all processes that have mapped it.
class ElfFile {
 public:
  struct Instruction {
    const char* symbol = nullptr;  ///< Null in a stripped file.
    std::uint32_t function = 0;    ///< Its number in the recording, for the caller to keep here.
    std::optional<UnwindRule> rule;
  };

  /// `path` is as the process `pid` sees it. A file that cannot be read has no names and no rules.
  ElfFile(pid_t pid, const std::string& path, std::uint64_t inode);

  const std::string& name() const { return name_; }
  /// At an offset in the file. The reference lasts until the next call.
  Instruction& instruction_at(std::uint64_t offset);

 private:
  struct Symbol {
    std::uint64_t begin;
    std::uint64_t end;
    const char* name;
  };

  void read_symbols();

  std::string name_;
  std::string own_vdso_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> cfi_{nullptr, dwarf_cfi_end};
  std::vector<GElf_Phdr> segments_;
  std::vector<Symbol> symbols_;  ///< By address.
  std::unordered_map<std::uint64_t, Instruction> instructions_;
};

}  // namespace jobwatt::measure::profiler
