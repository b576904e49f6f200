#include "formats/paraver/trace_reader.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::formats::paraver {
namespace {

constexpr std::size_t chunk_bytes = 1U << 18;
constexpr std::size_t probe_bytes = 1U << 12;
constexpr std::size_t max_line_bytes = 1U << 25;
/// Longer than any trace, and short enough to be added to any clock.
constexpr Nanos max_trace_time = 30 * 365 * 24h;

std::uint64_t size_of_trace(const fs::path& path) {
  std::error_code failure;
  const std::uint64_t size = fs::file_size(path, failure);
  if (failure == std::errc::not_supported) {
    throw Error(path.native() + " is no ordinary file; a trace is read twice, so save it first");
  }
  if (failure) throw Error(cannot("read", path, failure.value()));
  return size;
}

bool has_all_fields(std::string_view record) {
  const auto fields = std::ranges::count(record, ':') + 1;
  if (record.ends_with(':') || fields < 8) return false;
  return record.starts_with('3') ? fields >= 15 : fields % 2 == 0;
}

/// Nothing for a line that is no record.
std::optional<std::int64_t> time_of_record(std::string_view line) {
  const std::vector<std::string_view> fields = split(line.substr(0, 128), ':');
  return fields.size() > 6 && parse_integer(fields[0]) ? parse_integer(fields[5]) : std::nullopt;
}

}  // namespace

TraceReader::TraceReader(fs::path path, std::string_view progress_label)
    : path_(std::move(path)),
      file_(nullptr, ::gzclose),
      progress_(progress_label, size_of_trace(path_)),
      buffer_(chunk_bytes),
      unread_(buffer_.data(), buffer_.data()) {
  file_.reset(::gzopen(path_.c_str(), "rbe"));
  if (!file_) throw Error(cannot("read", path_));
  ::gzbuffer(file_.get(), chunk_bytes / 8);
  std::optional<std::string_view> header = next_text();
  if (header && header->starts_with("\xEF\xBB\xBF")) header->remove_prefix(3);
  while (header && header->empty()) header = next_text();
  if (!header) throw Error(path_.native() + " is empty; it should be a Paraver trace");
  try {
    layout_ = TraceLayout::parse(*header);
  } catch (const Error& error) {
    refuse(error.what());
  }
  max_time_ = max_trace_time / layout_.unit;
  if (std::cmp_greater(layout_.end, max_time_)) refuse("the header's end time is impossibly late");
}

void TraceReader::refuse(std::string_view why) const {
  throw Error(fmt::format("{}, line {}: {}", path_.native(), line_number_, why));
}

bool TraceReader::refill() {
  const std::size_t held = unread_.size();
  passed_ = offset_of(unread_);
  std::memmove(buffer_.data(), unread_.data(), held);
  if (held > max_line_bytes) {
    ++line_number_;
    refuse("it has no end, so this is no Paraver trace, or a damaged one");
  }
  if (held > buffer_.size() / 2) buffer_.resize(buffer_.size() * 2);
  const int count =
      ::gzread(file_.get(), &buffer_[held], static_cast<unsigned>(buffer_.size() - held));
  int code = Z_OK;
  ::gzerror(file_.get(), &code);
  if (code == Z_ERRNO) throw Error(cannot("read", path_));
  if (code != Z_OK) {
    throw Error(fmt::format("cannot read {}: its compressed data is {}; copy it again",
                            path_.native(), code == Z_BUF_ERROR ? "cut short" : "damaged"));
  }
  progress_.show(::gzoffset(file_.get()));
  unread_ = {buffer_.data(), held + count};
  return count > 0;
}

std::optional<std::string_view> TraceReader::next_text() {
  std::size_t end = unread_.find('\n');
  while (end == std::string_view::npos && refill()) end = unread_.find('\n');
  if (unread_.empty()) return std::nullopt;
  unterminated_ = end == std::string_view::npos;
  std::string_view text = unread_.substr(0, end);
  unread_.remove_prefix(unterminated_ ? unread_.size() : end + 1);
  ++line_number_;
  if (!text.empty() && (text.back() <= ' ' || text.front() <= ' ')) text = trim(text);
  return text;
}

/// This is most of the time that reading a trace takes.
bool TraceReader::take_record(std::string_view text) {
  std::array<std::uint64_t, 6> numbers{};  // kind, CPU, application, task, thread and time
  std::size_t at = 0;
  for (std::uint64_t& number : numbers) {
    const std::size_t start = at;
    std::uint64_t value = 0;
    for (; at < text.size() && text[at] >= '0' && text[at] <= '9'; ++at) {
      value = value * 10 + (text[at] - '0');
    }
    if (at == start || at - start > 18 || at == text.size() || text[at] != ':') return false;
    number = value;
    ++at;
  }
  if (numbers[5] > max_time_) refuse("the record's time is impossibly late");
  const auto object = [&](std::size_t field) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(numbers[field], UINT32_MAX));
  };
  record_time_ = static_cast<std::int64_t>(numbers[5]);
  line_ = {numbers[0] == 2 ? TraceLine::Kind::event : TraceLine::Kind::other_record,
           text,
           record_time_,
           {{object(2), object(3)}, object(4)},
           text.substr(at - 1)};
  return true;
}

const TraceLine* TraceReader::next() {
  while (const std::optional<std::string_view> text = next_text()) {
    if (text->empty()) continue;
    if (text->starts_with("c:") || text->starts_with("i:")) {
      line_ = {TraceLine::Kind::communicator, *text, -2};
    } else if (text->starts_with('#')) {
      if (text->starts_with("#Paraver ("))
        refuse("a second trace begins here; merge each by itself");
      line_ = {TraceLine::Kind::comment, *text, record_time_};
    } else if (unterminated_ && !has_all_fields(*text)) {
      cut_line_ = line_number_;
      break;
    } else if (!take_record(*text)) {
      refuse(
          fmt::format(R"("{}" is no record; one begins with six whole numbers, each with a colon)",
                      printable(text->substr(0, 60))));
    }
    return &line_;
  }
  return nullptr;
}

std::string_view TraceReader::next_lines_until(std::int64_t time) {
  if (offset_of(unread_) < probed_) return {};
  const std::size_t end = unread_.find('\n', probe_bytes);
  if (end == std::string_view::npos) return {};
  const std::string_view lines = unread_.substr(0, end);
  const std::string_view last = lines.substr(lines.rfind('\n') + 1);
  const std::optional<std::int64_t> latest = time_of_record(last);
  if (!latest || *latest > time || contains(lines, "\r")) {
    probed_ = offset_of(last) + 1;
    return {};
  }
  record_time_ = *latest;
  unread_.remove_prefix(end + 1);
  return lines;
}

fs::path companion_of(const fs::path& trace, std::string_view extension) {
  fs::path plain = trace;
  if (plain.extension() == ".gz") plain.replace_extension();
  if (lower_case(plain.extension().native()) == ".prv") plain.replace_extension();
  return plain += extension;
}

}  // namespace jobwatt::formats::paraver
