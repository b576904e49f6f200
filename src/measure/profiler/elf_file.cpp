#include "measure/profiler/elf_file.hpp"

#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include <boost/core/demangle.hpp>

#include "base/process.hpp"

namespace jobwatt::measure::profiler {
namespace {

constexpr std::size_t most_kept_instructions = 50'000;

/// The kernel gives every process the same.
std::string copy_of_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel passes it
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return "";
  return {reinterpret_cast<const char*>(header),
          header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize};
}

/// Through /proc, we reach a program that was removed or replaced, and the files of a container.
/// The plain path is for a process that has ended.
Descriptor open_mapped_file(pid_t pid, const std::string& path, std::uint64_t inode) {
  constexpr int flags = O_RDONLY | O_NONBLOCK;
  const fs::path program = proc_folder(pid) / "exe";
  struct stat status{};
  const bool is_program = ::stat(program.c_str(), &status) == 0 && status.st_ino == inode;
  Descriptor file =
      Descriptor::open(is_program ? program : proc_folder(pid) / ("root" + path), flags);
  return file ? std::move(file) : Descriptor::open(path, flags);
}

}  // namespace

std::string function_name(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find_first_of(".@", 1)));
  if (name.starts_with("_Z")) return boost::core::demangle(name.c_str());
  // A procedure in a module, as gfortran names it.
  const std::size_t separator = name.find("_MOD_");
  if (!name.starts_with("__") || separator == std::string::npos || separator < 3) return name;
  return name.replace(separator, 5, "::").substr(2);
}

ElfFile::ElfFile(pid_t pid, const std::string& path, std::uint64_t inode)
    : name_(fs::path(path).filename()) {
  elf_version(EV_CURRENT);
  Descriptor file;
  if (path == "[vdso]") {
    own_vdso_ = copy_of_vdso();
    elf_.reset(elf_memory(own_vdso_.data(), own_vdso_.size()));
  } else {
    file = open_mapped_file(pid, path, inode);
    elf_.reset(elf_begin(file.get(), ELF_C_READ, nullptr));
  }
  if (!elf_) return;
  GElf_Phdr segment{};
  for (int index = 0; gelf_getphdr(elf_.get(), index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_LOAD) segments_.push_back(segment);
  }
  cfi_.reset(dwarf_getcfi_elf(elf_.get()));
  read_symbols();
  // What we need is read by now. On NFS, a job could not remove a folder in which we hold a file.
  if (file) elf_cntl(elf_.get(), ELF_C_FDDONE);
}

void ElfFile::read_symbols() {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
      if (const char* name = elf_strptr(elf_.get(), header.sh_link, symbol.st_name))
        symbols_.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name});
    }
  }
  // Of several names the plainest is kept: "read" and not "__read", MPI_Send and not PMPI_Send.
  const auto oddness = [](const char* name) {
    return std::pair(std::strspn(name, "_"), std::strlen(name));
  };
  std::ranges::sort(symbols_, [&](const Symbol& one, const Symbol& other) {
    return one.begin != other.begin ? one.begin < other.begin
                                    : oddness(one.name) < oddness(other.name);
  });
  symbols_.erase(std::ranges::unique(symbols_, {}, &Symbol::begin).begin(), symbols_.end());
  symbols_.shrink_to_fit();
}

ElfFile::Instruction& ElfFile::instruction_at(std::uint64_t offset) {
  if (instructions_.size() >= most_kept_instructions) instructions_.clear();
  const auto [entry, is_new] = instructions_.try_emplace(offset);
  Instruction& instruction = entry->second;
  if (!is_new) return instruction;
  const auto segment = std::ranges::find_if(
      segments_, [&](const GElf_Phdr& each) { return offset - each.p_offset < each.p_filesz; });
  if (segment == segments_.end()) return instruction;
  const std::uint64_t address = offset - segment->p_offset + segment->p_vaddr;
  const auto next = std::ranges::upper_bound(symbols_, address, {}, &Symbol::begin);
  if (next != symbols_.begin() && address < next[-1].end) instruction.symbol = next[-1].name;
  instruction.rule = UnwindRule::at(cfi_.get(), address);
  return instruction;
}

}  // namespace jobwatt::measure::profiler
