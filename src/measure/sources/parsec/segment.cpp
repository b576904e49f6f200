#include "measure/sources/parsec/segment.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <thread>

#include <fmt/format.h>

#include "base/child_processes.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace jobwatt::measure::parsec {
namespace {

constexpr std::size_t max_xml_bytes = std::size_t{1} << 20;

struct Head {
  std::int32_t pages = 0;
  std::int32_t running = 0;
  std::int32_t version = 0;
  bool operator==(const Head&) const = default;
};

void read_exactly(const Descriptor& file, std::size_t offset, void* into, std::size_t bytes) {
  const ssize_t count = ::pread(file.get(), into, bytes, static_cast<off_t>(offset));
  if (count < 0) throw Error(errno_text());
  if (static_cast<std::size_t>(count) < bytes) throw Error("it is cut short");
}

Head head_of(const Descriptor& file) {
  Head head;
  read_exactly(file, 0, &head, sizeof head);
  return head;
}

/// No zero need follow it: XML that fills its last page runs straight into the values.
std::string xml_of(const Descriptor& file, std::size_t file_bytes) {
  std::string text;
  const std::size_t most = std::min(file_bytes - sizeof(Head), max_xml_bytes);
  for (std::size_t length = page_bytes; text.size() < most; length *= 4) {
    text.resize(std::min(length, most));
    read_exactly(file, sizeof(Head), text.data(), text.size());
    if (text.find('\0') != std::string::npos) break;
  }
  constexpr std::string_view closing = "</root>";
  const std::size_t end = text.rfind(closing, text.find('\0'));
  if (end == std::string::npos) throw Error("it holds no XML that ends in </root>");
  text.resize(end + closing.size());
  return text;
}

/// Values are packed without regard to alignment.
template <class Number>
Number number_at(const char* bytes) {
  Number number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

Value value_at(const char* bytes, Type type) {
  if (type == Type::int32) return std::int64_t{number_at<std::int32_t>(bytes)};
  if (type == Type::int64) return number_at<std::int64_t>(bytes);
  if (type == Type::float32) return double{number_at<float>(bytes)};
  if (type == Type::float64) return number_at<double>(bytes);
  return number_at<std::uint64_t>(bytes);
}

std::vector<Value> values_of(const Descriptor& file, const Section& section,
                             std::size_t first_page) {
  std::size_t used = 0;
  for (const Property& each : section.properties) {
    used = std::max(used, each.offset + size_of(each.type));
  }
  std::vector<Value> values;
  std::string bytes(used, '\0');
  for (int block = 0; used > 0 && block < section.blocks; ++block) {
    // PaRSEC steps one page from block to block, however many it reserves.
    read_exactly(file, (first_page + block) * page_bytes, bytes.data(), used);
    for (const Property& each : section.properties) {
      values.push_back(value_at(&bytes[each.offset], each.type));
    }
  }
  return values;
}

std::size_t pages_of(const Section& section) {
  return static_cast<std::size_t>(section.blocks) * section.pages_per_block;
}

Snapshot snapshot_of(const Descriptor& file) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) throw Error(errno_text());
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
  const auto bytes = static_cast<std::size_t>(status.st_size);
  if (bytes < page_bytes) throw Error(fmt::format("its {} bytes are less than a page", bytes));
  const Head head = head_of(file);
  if (head.pages <= 0 || head.pages * page_bytes > bytes) {
    throw Error(fmt::format("it has {} and says that it has {}",
                            count_of(bytes / page_bytes, "page"), head.pages));
  }
  const std::string xml = xml_of(file, bytes);
  Snapshot snapshot{.contents = {parse_schema(xml)},
                    .version = head.version,
                    .running = head.running != 0,
                    .owner = status.st_uid};

  const auto& sections = snapshot.contents.schema.sections;
  std::size_t value_pages = 0;
  for (const Section& section : sections) value_pages += pages_of(section);
  if (sizeof(Head) + xml.size() + value_pages * page_bytes > head.pages * page_bytes) {
    throw Error(
        fmt::format("its XML describes more than fits in {}", count_of(head.pages, "page")));
  }
  std::size_t page = head.pages - value_pages;
  for (const Level level : levels) {
    snapshot.contents.values[level] = values_of(file, sections[level], page);
    page += pages_of(sections[level]);
  }
  if (head_of(file) != head) throw Error("it was rewritten while it was read");
  // Taken last, so that new values never come with an old time.
  ::fstat(file.get(), &status);
  snapshot.modified = to_wall_time(status.st_mtim);
  return snapshot;
}

/// Nothing if that is hidden from us.
std::optional<bool> process_holds(pid_t pid, const fs::path& path, const struct stat& segment) {
  const fs::path folder = proc_folder(pid);
  for (const std::string& fd : list_folder(folder / "fd")) {
    // By name, since stat() on a stranger's file can hang on its file system.
    std::error_code gone;
    if (fs::read_symlink(folder / "fd" / fd, gone).filename() == path.filename()) return true;
  }
  const auto maps = read_file(folder / "maps");
  if (!maps) return std::nullopt;
  return contains(*maps, fmt::format(" {} ", segment.st_ino)) &&
         contains(*maps, path.filename().native());
}

}  // namespace

bool Snapshot::has_same_bytes(const Snapshot& other) const {
  const auto bits = [](const Value& value) {
    return std::visit([](auto number) { return std::bit_cast<std::uint64_t>(number); }, value);
  };
  return version == other.version && contents.schema == other.contents.schema &&
         std::ranges::all_of(levels, [&](Level level) {
           return std::ranges::equal(contents.values[level], other.contents.values[level], {}, bits,
                                     bits);
         });
}

fs::path segment_path(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('/'), name.size()));
  return fs::path("/dev/shm") / name;
}

Snapshot read_segment(const fs::path& path) {
  const Descriptor file = Descriptor::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file) throw Error(cannot("read", path));
  try {
    return snapshot_of(file);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {} as a PaRSEC segment: {}", path.native(), error.what()));
  }
}

Snapshot read_segment_patiently(const fs::path& path) {
  for (const Deadline deadline = after(500ms);; std::this_thread::sleep_for(5ms)) {
    try {
      return read_segment(path);
    } catch (const Error&) {
      if (passed(deadline) || ::access(path.c_str(), R_OK) != 0) throw;
    }
  }
}

bool may_have_writer(const fs::path& path) {
  std::error_code absent;
  const fs::path real = fs::canonical(path, absent);
  struct stat segment{};
  if (absent || ::stat(real.c_str(), &segment) != 0) return false;
  const bool is_strangers = segment.st_uid != geteuid() && real.parent_path() == "/dev/shm";
  return std::ranges::any_of(all_processes(), [&](pid_t pid) {
    return pid != getpid() && process_holds(pid, real, segment).value_or(is_strangers);
  });
}

}  // namespace jobwatt::measure::parsec
