#pragma once

#include <string>
#include <vector>

namespace jobwatt::views {

/// Rows of text, to be shown in a terminal, as Markdown or as LaTeX. Cells are never taken for
/// markup.
struct Table {
  std::string title;
  /// A heading that starts with '>' is that of a column of numbers, which is aligned right.
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
  std::size_t omitted_rows = 0;

  /// Without headings if they are all empty.
  std::string text(std::string_view indent) const;
  std::string markdown() const;
  /// A tabular environment that needs no package.
  std::string latex() const;
};

std::string escape_markdown(std::string_view text);

}  // namespace jobwatt::views
