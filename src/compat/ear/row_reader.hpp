#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "compat/ear/columns.hpp"
#include "formats/common/csv_cursor.hpp"
#include "formats/common/typed_number.hpp"
#include "recording/events.hpp"

namespace jobwatt::compat::ear {

/// What kind of EAR file begins with these bytes, if any does.
std::optional<FileKind> kind_of_file(std::string_view first_bytes);

/// The rows of one of EAR's files, as EAR wrote it or as a spreadsheet saved it again. Everything
/// here throws Error, with the file and the line, rather than guess.
class RowReader {
 public:
  explicit RowReader(const fs::path& path);
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;

  /// Moves to the next row of figures, past titles, empty rows and further headers.
  bool next();

  const Columns& columns() const { return *columns_; }
  std::optional<std::size_t> find(Column column) const { return columns_->find(column); }
  /// How many headers there have been, for those who keep something for each.
  std::size_t headers() const { return headers_; }
  std::size_t line() const { return cursor_.line(); }
  std::size_t cells() const { return cells_; }

  // A column that the row lacks is empty.
  std::string_view text(std::optional<std::size_t> place) const;
  /// With a decimal point. Nothing if it is no number.
  std::optional<std::string> plain_number(std::size_t place) const;
  /// Nothing if it is empty, or "nan" or the like.
  std::optional<double> real(std::optional<std::size_t> place) const;
  /// An id or a time, of which every digit matters.
  std::optional<std::int64_t> whole(std::optional<std::size_t> place) const;

  /// "FILE:LINE: COLUMN is "CELL", WHY".
  [[noreturn]] void refuse(std::size_t place, std::string_view why) const;
  /// Of the current line. Only a few of each code are kept.
  void remark(const std::string& code, std::string_view what);
  const std::vector<recording::Notice>& remarks() const { return remarks_; }

 private:
  [[noreturn]] void refuse_line(std::string_view why) const;
  bool has_figures() const;
  bool is_row();
  bool has_usable_width();

  fs::path path_;
  std::string text_;
  formats::CsvCursor cursor_;
  char separator_ = ';';
  mutable formats::DecimalMark decimal_mark_;
  std::optional<Columns> columns_;
  std::size_t headers_ = 0;
  std::size_t cells_ = 0;
  std::size_t last_cells_ = 0;
  std::vector<recording::Notice> remarks_;
};

}  // namespace jobwatt::compat::ear
