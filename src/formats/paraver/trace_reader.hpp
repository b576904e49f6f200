#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "formats/paraver/trace_layout.hpp"

struct gzFile_s;

namespace jobwatt::formats::paraver {

struct TraceLine {
  enum class Kind { communicator, comment, event, other_record };

  Kind kind = Kind::comment;
  std::string_view text;
  /// Where it belongs: a comment stays with the record before it, and communicators come first.
  std::int64_t time = -1;
  ThreadId thread;
  std::string_view fields;  ///< What follows the time, with its colon.
};

/// Reads a .prv, compressed or not, line by line. Failures throw Error, with the file and the line.
class TraceReader {
 public:
  TraceReader(fs::path path, std::string_view progress_label);

  const TraceLayout& layout() const { return layout_; }
  /// Null at the end. Valid until the next call.
  const TraceLine* next();
  /// Of a sorted trace that has been read before: many lines at once, none of them later than
  /// `time`, without the last one's end. Empty if the next have to be taken one by one.
  std::string_view next_lines_until(std::int64_t time);
  /// The offset of some buffered text in the whole trace.
  std::uint64_t offset_of(std::string_view part) const {
    return passed_ + (part.data() - buffer_.data());
  }
  /// All buffered text, from a part of the current line on.
  std::string_view text_from(std::string_view part) const { return {part.begin(), unread_.end()}; }
  /// The number of a last line that breaks off in a record, and was left out.
  std::optional<std::uint64_t> cut_line() const { return cut_line_; }
  [[noreturn]] void refuse(std::string_view why) const;

 private:
  std::optional<std::string_view> next_text();
  bool refill();
  bool take_record(std::string_view text);

  fs::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  ProgressBar progress_;
  std::vector<char> buffer_;
  std::string_view unread_;
  std::uint64_t passed_ = 0;  ///< Bytes before the buffer.
  std::uint64_t probed_ = 0;  ///< The offset of a line that was too late to go with those before.
  bool unterminated_ = false;
  std::uint64_t line_number_ = 0;
  std::optional<std::uint64_t> cut_line_;
  TraceLayout layout_;
  std::uint64_t max_time_ = 0;
  std::int64_t record_time_ = -1;
  TraceLine line_;
};

/// "run.prv.gz" and ".pcf" give "run.pcf".
fs::path companion_of(const fs::path& trace, std::string_view extension);

}  // namespace jobwatt::formats::paraver
