#include "measure/sources/common/sensor_file.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::measure {
namespace {

// Without O_NONBLOCK, a FIFO in a sensor's place would hang the open.
constexpr int sensor_flags = O_RDONLY | O_NONBLOCK;

}  // namespace

SensorFile::SensorFile(fs::path path)
    : path_(std::move(path)), file_(Descriptor::open(path_, sensor_flags)) {}

void SensorFile::release_if_scarce() {
  // The kernel hands out the lowest free number, so the number says how many are in use.
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  if (static_cast<rlim_t>(file_.get()) >= limit.rlim_cur / 2) release();
}

ssize_t SensorFile::read_at(std::span<char> buffer, std::size_t offset, Descriptor& spare) const {
  if (!file_ && !spare) spare = Descriptor::open(path_, sensor_flags);
  const int fd = file_ ? file_.get() : spare.get();
  if (fd < 0) return -1;
#ifdef __LP64__  // pread() prepares for a thread's cancellation, on pages that are cold at each
                 // tick
  return ::syscall(SYS_pread64, fd, buffer.data(), buffer.size(), offset);
#else
  return ::pread(fd, buffer.data(), buffer.size(), static_cast<off_t>(offset));
#endif
}

std::optional<std::string_view> SensorFile::head(std::span<char> buffer) const {
  Descriptor spare;
  const ssize_t count = read_at(buffer, 0, spare);
  if (count < 0) return std::nullopt;
  return std::string_view(buffer.data(), count);
}

std::optional<std::string_view> SensorFile::whole(std::string& buffer) const {
  // The kernel gives as many whole lines as fit in a page, so only a read far short of one is the
  // last. That saves the call that would return nothing.
  constexpr std::size_t page = 4096;
  constexpr std::size_t largest = 1U << 24;
  Descriptor spare;
  for (std::size_t size = 0; size < largest;) {
    if (buffer.size() < size + page) buffer.resize(size + 2 * page);
    const ssize_t count = read_at(std::span(buffer).subspan(size), size, spare);
    if (count < 0) return std::nullopt;
    size += count;
    if (static_cast<std::size_t>(count) < page / 2) return std::string_view(buffer.data(), size);
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::int64_t> SensorFile::number(Sample& sample) const {
  std::array<char, 64> buffer;
  const auto text = head(buffer);
  std::string_view words = text.value_or("");
  const auto value = parse_integer(take_word(words));
  if (value && *value >= 0) return value;
  report(sample, text, "a count");
  return std::nullopt;
}

void SensorFile::report(Sample& sample, std::optional<std::string_view> text,
                        std::string_view expected) const {
  if (!text) {
    sample.fail(cannot("read", path_));
  } else if (trim(*text).empty()) {
    sample.fail(fmt::format("cannot read {}: it is empty", path_.native()));
  } else {
    sample.fail(fmt::format("cannot read {}: expected {}, found \"{}\"", path_.native(), expected,
                            printable(trim(*text).substr(0, 40))));
  }
}

std::optional<std::int64_t> read_integer(const fs::path& path) {
  Sample ignored;
  const SensorFile file(path);
  return file ? file.number(ignored) : std::nullopt;
}

std::optional<std::int64_t> keyed_number(std::string_view text, std::string_view key) {
  std::string_view line = keyed_line(text, key);
  return parse_integer(take_word(line));
}

std::optional<int> number_between(std::string_view name, std::string_view prefix,
                                  std::string_view suffix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  if (!name.ends_with(suffix) || name.starts_with('-')) return std::nullopt;
  name.remove_suffix(suffix.size());
  return parse_integer<int>(name);
}

std::vector<int> parse_cpu_list(std::string_view text) {
  constexpr int most_cpus = 1 << 16;
  std::vector<int> cpus;
  for (const std::string_view item : split(text, ',')) {
    const auto first = parse_integer<int>(item.substr(0, item.find('-')));
    const auto last = parse_integer<int>(item.substr(item.find('-') + 1));
    if (!first || !last || *last > most_cpus || cpus.size() > most_cpus) return {};
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

bool is_present(const fs::path& path) { return ::access(path.c_str(), F_OK) == 0; }

fs::path resolved(const fs::path& path) {
  std::error_code failed;
  fs::path target = fs::canonical(path, failed);
  return failed ? path : target;
}

}  // namespace jobwatt::measure
