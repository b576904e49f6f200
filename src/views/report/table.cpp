#include "views/report/table.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "views/report/wrapping.hpp"

namespace jobwatt::views {
namespace {

bool is_numeric(const std::string& heading) { return heading.starts_with('>'); }

std::vector<std::string> labels_of(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    if (is_numeric(heading)) heading.erase(0, 1);
  }
  return headings;
}

std::string escape_latex(std::string_view text) {
  constexpr auto commands = std::to_array<std::pair<char, std::string_view>>(
      {{'\\', R"(\textbackslash{})"},
       {'~', R"($\sim$)"},
       {'^', R"(\textasciicircum{})"},
       {'<', R"(\textless{})"},
       {'>', R"(\textgreater{})"},
       {'|', R"(\textbar{})"},
       // After the end of a row, these would be taken for its options.
       {'[', "{[}"},
       {'*', "{*}"}});
  std::string safe;
  for (const char letter : printable(text)) {
    const auto* command =
        std::ranges::find(commands, letter, &std::pair<char, std::string_view>::first);
    if (contains("&%$#_{}", {&letter, 1})) safe += '\\';
    safe += command == commands.end() ? std::string_view(&letter, 1) : command->second;
  }
  boost::replace_all(safe, "±", R"($\pm$)");
  boost::replace_all(safe, "µ", R"($\mu$)");
  return safe;
}

std::string omission(std::size_t rows) {
  return fmt::format("... and {} more (--all shows them)", rows);
}

}  // namespace

std::string Table::text(std::string_view indent) const {
  std::vector<std::vector<std::string>> lines = rows;
  if (!std::ranges::all_of(headings, &std::string::empty))
    lines.insert(lines.begin(), labels_of(headings));
  std::vector<std::size_t> widths(headings.size());
  for (const auto& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], width_of(line[i]));
  }
  std::string out = title.empty() ? "" : title + '\n';
  for (const auto& line : lines) {
    out += indent;
    for (std::size_t i = 0; i < line.size(); ++i) {
      out += fmt::format(fmt::runtime(is_numeric(headings[i]) ? "{:>{}}  " : "{:<{}}  "),
                         printable(line[i]), widths[i]);
    }
    out.resize(out.find_last_not_of(' ') + 1);
    out += '\n';
  }
  if (omitted_rows > 0) out += fmt::format("{}{}\n", indent, omission(omitted_rows));
  return out;
}

std::string Table::markdown() const {
  std::string out = title.empty() ? "" : fmt::format("## {}\n\n", title);
  const auto add = [&](const std::vector<std::string>& cells) {
    for (const std::string& cell : cells) out += "| " + escape_markdown(cell) + ' ';
    out += "|\n";
  };
  add(labels_of(headings));
  for (const std::string& heading : headings) out += is_numeric(heading) ? "| --: " : "| --- ";
  out += "|\n";
  for (const auto& row : rows) add(row);
  if (omitted_rows > 0) out += '\n' + omission(omitted_rows) + '\n';
  return out;
}

std::string Table::latex() const {
  std::string out = R"(\begin{tabular}{)";
  for (const std::string& heading : headings) out += is_numeric(heading) ? 'r' : 'l';
  out += "}\n\\hline\n";
  const auto add = [&](std::vector<std::string> cells) {
    for (std::string& cell : cells) cell = escape_latex(cell);
    out += join(cells, " & ") + " \\\\\n";
  };
  add(labels_of(headings));
  out += "\\hline\n";
  for (const auto& row : rows) add(row);
  return out + "\\hline\n\\end{tabular}\n";
}

std::string escape_markdown(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~$#").find(c) != std::string_view::npos) safe += '\\';
    safe += c;
  }
  return safe;
}

}  // namespace jobwatt::views
