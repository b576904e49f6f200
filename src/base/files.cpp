#include "base/files.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"

namespace jobwatt {

std::optional<std::string> read_file(const fs::path& path, std::size_t limit) {
  const Descriptor file = Descriptor::open(path);
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 8192> chunk;
  while (content.size() < limit) {
    const ssize_t count =
        ::read(file.get(), chunk.data(), std::min(chunk.size(), limit - content.size()));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    content.append(chunk.data(), count);
  }
  return content;
}

std::optional<std::string> read_trimmed(const fs::path& path) {
  const auto content = read_file(path, 4096);
  if (!content) return std::nullopt;
  return std::string(trim(*content));
}

std::vector<std::string> list_folder(const fs::path& folder) {
  std::vector<std::string> names;
  const auto close = [](DIR* stream) { closedir(stream); };
  const std::unique_ptr<DIR, decltype(close)> stream(opendir(folder.c_str()));
  if (!stream) return names;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names, [](const std::string& left, const std::string& right) {
    return strverscmp(left.c_str(), right.c_str()) < 0;
  });
  return names;
}

bool naturally_before(std::string_view left, std::string_view right) {
  return strverscmp(std::string(left).c_str(), std::string(right).c_str()) < 0;
}

AtomicFile::AtomicFile(fs::path path, int mode)
    : path_(std::move(path)),
      draft_(path_.parent_path() / ('.' + random_hex(12) + ".part")),
      file_(Descriptor::open(draft_, O_WRONLY | O_CREAT | O_EXCL, mode)) {}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

bool AtomicFile::write(std::string_view bytes) const {
  return file_ && write_all(file_.get(), bytes) == bytes.size();
}

bool AtomicFile::commit() {
  file_.close();
  if (::rename(draft_.c_str(), path_.c_str()) != 0) return false;
  draft_.clear();
  return true;
}

void replace_file(const fs::path& path, std::string_view content) {
  AtomicFile file(path);
  if (!file.write(content) || !file.commit()) throw Error(cannot("write", path));
}

void refuse_large_file(const fs::path& path, std::uint64_t limit) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB"};
  std::size_t step = 0;
  for (; limit % 1024 == 0 && step + 1 < units.size(); ++step) limit /= 1024;
  throw Error(
      fmt::format("cannot read {}: it is larger than {} {}", path.native(), limit, units[step]));
}

void check_file_size(const fs::path& path, std::uint64_t limit) {
  std::error_code has_none;
  const std::uintmax_t size = fs::file_size(path, has_none);
  if (has_none || size <= limit) return;
  refuse_large_file(path, limit);
}

std::string_view shallow_json(std::string_view text) {
  constexpr int deepest = 100;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size() && depth >= 0; ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > deepest) {
      throw Error(fmt::format("its JSON is nested more than {} deep", deepest));
    }
  }
  return text;
}

}  // namespace jobwatt
