#include "measure/sources/memory_state.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "measure/sources/common/sensor_file.hpp"

namespace jobwatt::measure {
namespace {

/// Lines look like "Node 0, zone   Normal   512   96   3 ...".
void read_free_blocks(const fs::path& file, recording::MemoryState& state) {
  const std::string text = read_file(file).value_or("");
  for (std::string_view line : split(text, '\n')) {
    if (take_word(line) != "Node") continue;
    std::string_view node = take_word(line);
    node = node.substr(0, node.find(','));
    take_word(line);
    auto& blocks = state.free_blocks[fmt::format("Node_{}_zone_{}", node, take_word(line))];
    while (const auto count = parse_integer(take_word(line))) blocks.push_back(*count);
  }
}

}  // namespace

std::optional<recording::MemoryState> read_memory_state(const SourceContext& context) {
  const std::string meminfo = read_file(context.procfs / "meminfo").value_or("");
  recording::MemoryState state{.page_bytes = sysconf(_SC_PAGESIZE)};
  for (const char* key : {"MemTotal", "MemFree", "Active(anon)", "Inactive(anon)", "Active(file)",
                          "Inactive(file)", "Slab"}) {
    if (const auto kib = keyed_number(meminfo, fmt::format("{}:", key))) state.kib[key] = *kib;
  }
  if (state.kib.empty()) return std::nullopt;
  for (const char* cray_file : {"boot_freemem", "current_freemem"}) {
    if (const auto kib = read_integer(context.procfs / cray_file)) state.kib[cray_file] = *kib;
  }
  read_free_blocks(context.procfs / "buddyinfo", state);
  const fs::path pools = context.sysfs / "kernel/mm/hugepages";
  for (const std::string& size : list_folder(pools)) {
    for (const char* key : {"nr", "free", "resv", "surplus"}) {
      const auto pages = read_integer(pools / size / fmt::format("{}_hugepages", key));
      if (pages) state.huge_pages[size][key] = *pages;
    }
  }
  return state;
}

}  // namespace jobwatt::measure
