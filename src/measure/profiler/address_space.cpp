#include "measure/profiler/address_space.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::measure::profiler {
namespace {

constexpr std::size_t most_generated_functions = 1'000'000;

fs::path perf_map_of(pid_t pid) { return fmt::format("/tmp/perf-{}.map", pid); }

/// Any user can make a file of that name, so only our own is opened.
Descriptor open_perf_map(pid_t pid) {
  Descriptor file = Descriptor::open(perf_map_of(pid), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat status{};
  if (file && (::fstat(file.get(), &status) != 0 || status.st_uid != ::geteuid())) file.close();
  return file;
}

std::uint64_t hex_in(std::string_view text) {
  return parse_integer<std::uint64_t>(text.substr(text.starts_with("0x") ? 2 : 0), 16).value_or(0);
}

template <class Range>
auto range_holding(std::map<std::uint64_t, Range>& ranges, std::uint64_t address) {
  auto next = ranges.upper_bound(address);
  return next != ranges.begin() && address < std::prev(next)->second.end ? std::prev(next)
                                                                         : ranges.end();
}

/// Python writes "py::solve:/path/to/file.py".
recording::Function generated_function(std::string_view name) {
  if (!name.starts_with("py::")) return {std::string(name), "[jit]"};
  name.remove_prefix(4);
  const std::size_t colon = std::min(name.find(':'), name.size());
  const std::string_view path = name.substr(std::min(colon + 1, name.size()));
  return {std::string(name.substr(0, colon)), std::string(path.substr(path.rfind('/') + 1))};
}

}  // namespace

AddressSpace AddressSpace::from_proc_maps(std::string_view text) {
  AddressSpace space;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    std::array<std::string_view, 5> fields;  // addresses, permissions, offset, device and inode
    for (std::string_view& field : fields) field = take_word(line);
    const std::size_t dash = fields[0].find('-');
    if (!contains(fields[1], "x") || dash == std::string_view::npos) continue;
    space.map(hex_in(fields[0].substr(0, dash)),
              {hex_in(fields[0].substr(dash + 1)), hex_in(fields[2]),
               parse_integer<std::uint64_t>(fields[4]).value_or(0), std::string(trim(line))});
  }
  return space;
}

AddressSpace AddressSpace::forked() const {
  AddressSpace child = *this;
  child.generated_bytes_ = 0;
  return child;
}

void AddressSpace::map(std::uint64_t begin, Mapping mapping) {
  if (mapping.end <= begin) return;
  mappings_.erase(mappings_.lower_bound(begin), mappings_.lower_bound(mapping.end));
  mappings_[begin] = std::move(mapping);
}

std::pair<ElfFile*, std::uint64_t> AddressSpace::file_at(pid_t pid, std::uint64_t address,
                                                         MappedFiles& files) {
  const auto entry = range_holding(mappings_, address);
  if (entry == mappings_.end()) return {};
  Mapping& mapping = entry->second;
  if (mapping.inode == 0 && mapping.path != "[vdso]") return {};
  if (!mapping.file) {
    std::shared_ptr<ElfFile>& known = files[{mapping.path, mapping.inode}];
    if (!known) known = std::make_shared<ElfFile>(pid, mapping.path, mapping.inode);
    mapping.file = known;
  }
  return {mapping.file.get(), address - entry->first + mapping.offset};
}

std::size_t AddressSpace::add_generated(std::string_view lines) {
  lines = lines.substr(0, lines.rfind('\n') + 1);
  const std::size_t bytes = lines.size();
  if (bytes > 0 && generated_.use_count() > 1)
    generated_ = std::make_shared<GeneratedCode>(*generated_);
  while (!lines.empty() && generated_->size() < most_generated_functions) {
    std::string_view line = take_line(lines);
    const std::uint64_t begin = hex_in(take_word(line));
    const std::uint64_t size = hex_in(take_word(line));
    (*generated_)[begin] = {begin + size, generated_function(trim(line))};
  }
  return bytes;
}

const recording::Function* AddressSpace::generated_at(pid_t pid, std::uint64_t address) {
  if (range_holding(*generated_, address) == generated_->end()) {
    const Descriptor file = open_perf_map(pid);
    std::array<char, 1U << 16> chunk;
    for (std::size_t taken = 1; file && taken > 0; generated_bytes_ += taken) {
      const ssize_t count =
          ::pread(file.get(), chunk.data(), chunk.size(), static_cast<off_t>(generated_bytes_));
      taken = count > 0 ? add_generated({chunk.data(), static_cast<std::size_t>(count)}) : 0;
    }
  }
  const auto entry = range_holding(*generated_, address);
  return entry == generated_->end() ? nullptr : &entry->second.function;
}

void AddressSpace::remove_python_map(pid_t pid) {
  if (open_perf_map(pid) && contains(read_file(perf_map_of(pid), 256).value_or(""), " py::"))
    ::unlink(perf_map_of(pid).c_str());
}

}  // namespace jobwatt::measure::profiler
