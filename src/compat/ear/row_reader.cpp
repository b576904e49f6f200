#include "compat/ear/row_reader.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "formats/common/typed_number.hpp"

namespace jobwatt::compat::ear {
namespace {

bool is_typed_number(std::string_view cell) { return formats::TypedNumber::of(cell).is_number(); }

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, lower_case(cell)) > 0;
}

std::optional<Columns> header_at(formats::CsvCursor& cursor, char& separator) {
  return cursor.try_as_header(";,\t| ", separator, [&](char candidate) {
    std::optional<Columns> columns = Columns::of(cursor.cells());
    if (columns && candidate == ' ' && columns->kind() != FileKind::summary) columns.reset();
    return columns;
  });
}

/// eacct can colour its rows, also in a file.
std::string without_colours(std::string text) {
  if (!contains(text, "\x1b[")) return text;
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t end = text.compare(at, 2, "\x1b[") == 0
                                ? text.find_first_not_of("0123456789;", at + 2)
                                : std::string::npos;
    if (end != std::string::npos && text[end] == 'm') {
      at = end;
    } else {
      plain += text[at];
    }
  }
  return plain;
}

/// Spreadsheets pad rows with empty cells.
std::size_t filled_width(const std::vector<std::string_view>& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

}  // namespace

std::optional<FileKind> kind_of_file(std::string_view first_bytes) {
  const std::string text = without_colours(plain_text(std::string(first_bytes)));
  char separator = ';';
  for (formats::CsvCursor cursor(text); cursor.next(separator) && cursor.line() <= 100;) {
    if (const auto columns = header_at(cursor, separator)) return columns->kind();
  }
  return std::nullopt;
}

RowReader::RowReader(const fs::path& path)
    : path_(path),
      text_(without_colours(read_text_file(path, std::size_t{1} << 33, Writer::program))),
      cursor_(text_) {}

bool RowReader::next() {
  while (cursor_.next(separator_)) {
    if (cursor_.cells().size() > formats::CsvCursor::most_cells) {
      refuse_line(fmt::format("the row has over {} cells", formats::CsvCursor::most_cells));
    }
    cells_ = filled_width(cursor_.cells());
    if (cells_ == 0) continue;
    if (columns_ && has_figures()) {
      // The last columns of an aligned table vary with the GPUs.
      if (separator_ == ' ') cells_ = std::min(cells_, columns_->names().size());
      if (is_row() && has_usable_width()) return true;
    } else if (auto columns = header_at(cursor_, separator_)) {
      if (const std::string fault = columns->fault(); !fault.empty()) refuse_line(fault);
      columns_ = std::move(columns);
      ++headers_;
    } else if (columns_) {
      remark("input-left-out"_warning, "this line has no figures, and is left out");
    } else if (std::ranges::count_if(cursor_.cells(), is_typed_number) >= 4) {
      refuse_line("these figures stand above the header; move the header to the top");
    }
  }
  if (!columns_) throw Error(path_.native() + " has no header of EAR's");
  return false;
}

bool RowReader::has_figures() const {
  // A table that was copied from a terminal has commands and messages in between.
  if (separator_ == ' ' && std::ranges::count_if(cursor_.cells(), is_typed_number) < 2)
    return false;
  return std::ranges::any_of(cursor_.cells(), is_typed_number);
}

bool RowReader::is_row() {
  const auto is_label = [](std::string_view cell) {
    return is_one_of(cell, {"total", "totals", "total:", "grand total", "sum", "average", "mean"});
  };
  if (!is_label(text(0)) && !is_label(text(columns_->find(Column::host)))) return true;
  remark("input-left-out"_warning, "this line sums up the others, and is left out");
  return false;
}

bool RowReader::has_usable_width() {
  const std::size_t names = columns_->names().size();
  const bool may_be_cut = !cursor_.has_line_end();
  const bool is_as_before = std::exchange(last_cells_, cells_) == cells_;
  const bool is_whole = cursor_.cells().size() >= names ||
                        (columns_->allows(cells_) && (!may_be_cut || is_as_before));
  if (cells_ <= names && is_whole) {
    if (may_be_cut && cursor_.cells().size() == columns_->least_cells()) {
      remark("input-cut"_warning,
             fmt::format(R"(the last line has no line end; check that "{}" is whole)",
                         printable(cursor_.cells().back())));
    }
    return true;
  }
  if (cells_ > names || !cursor_.is_last()) {
    refuse_line(fmt::format(
        "the row has {} under {}, so its columns cannot be told; look for a separator in a name or "
        "a number, or for a line that was cut",
        count_of(cells_, "value"), count_of(names, "name")));
  }
  cells_ = cursor_.cells().size() - 1;
  const bool usable = may_be_cut && cells_ >= columns_->least_cells();
  remark("input-cut"_warning,
         fmt::format("the last line is cut short in {}, {}", printable(columns_->names()[cells_]),
                     usable ? "and is used up to there" : "and is left out"));
  return usable;
}

std::string_view RowReader::text(std::optional<std::size_t> place) const {
  return place && *place < cells_ ? cursor_.cells()[*place] : std::string_view();
}

std::optional<std::string> RowReader::plain_number(std::size_t place) const {
  const formats::TypedNumber number = formats::TypedNumber::of(text(place));
  std::optional<std::string> plain = decimal_mark_.meaning_of(number, text_, separator_);
  if (!plain && number.by_point && number.by_comma) {
    refuse(place, fmt::format("which may be {} or {}, and the file's other numbers do not tell; "
                              "save it with more decimals and no separator between thousands",
                              *number.by_point, *number.by_comma));
  }
  return plain;
}

std::optional<double> RowReader::real(std::optional<std::size_t> place) const {
  const std::string_view cell = text(place);
  // Most cells are as EAR wrote them, and only three decimals could be thousands.
  if (cell.size() < 4 || cell[cell.size() - 4] != '.') {
    if (const auto number = parse_real(cell)) return number;
  }
  if (is_one_of(cell,
                {"", "nan", "-nan", "inf", "-inf", "n/a", "#n/a", "---", "no-earl", "non-mpi"}))
    return std::nullopt;
  const auto plain = plain_number(*place);
  if (!plain) refuse(*place, "which is not a number");
  return parse_real(*plain);
}

std::optional<std::int64_t> RowReader::whole(std::optional<std::size_t> place) const {
  const std::string_view cell = text(place);
  if (const auto number = parse_integer(cell)) return number;
  const auto number = real(place);
  if (!number) return std::nullopt;
  if (*number != std::floor(*number) || std::abs(*number) > 1e15) {
    refuse(*place, "which is not a whole number");
  }
  const std::string_view mantissa = cell.substr(0, cell.find_first_of("eE"));
  const auto digits =
      std::ranges::count_if(mantissa, [](unsigned char c) { return std::isdigit(c) != 0; });
  if (*number >= std::pow(10, digits)) {
    refuse(*place, "which a spreadsheet has rounded; save the column with all its digits");
  }
  return std::llround(*number);
}

void RowReader::refuse(std::size_t place, std::string_view why) const {
  refuse_line(fmt::format(R"({} is "{}", {})", printable(columns_->names()[place]),
                          printable(text(place).substr(0, 60)), why));
}

void RowReader::refuse_line(std::string_view why) const {
  throw Error(fmt::format("{}:{}: {}", path_.native(), line(), why));
}

void RowReader::remark(const std::string& code, std::string_view what) {
  constexpr int most_of_a_code = 5;
  const auto earlier = std::ranges::count(remarks_, code, &recording::Notice::code);
  if (earlier > most_of_a_code) return;
  remarks_.push_back({code, fmt::format("{}:{}: {}{}", path_.native(), line(), what,
                                        earlier < most_of_a_code ? "" : "; there may be more")});
}

}  // namespace jobwatt::compat::ear
