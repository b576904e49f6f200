#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compat/ear/columns.hpp"

namespace jobwatt::compat::ear {

/// Formats rows under EAR 5.1's header, followed by the columns that later readers look for.
class RowWriter {
 public:
  using Cells = std::map<std::string_view, std::string>;

  explicit RowWriter(FileKind kind);

  const std::string& header() const { return header_; }
  /// `cells` are by the column's name. Every other figure is 0.
  std::string row(const Cells& cells, const RowFigures& figures);
  /// The figures that were 0 in every row so far, with "n" for a GPU's or a socket's number.
  std::vector<std::string> unfilled() const;

 private:
  std::string header_;
  Columns columns_;
  std::map<std::string, std::size_t, std::less<>> places_;
  std::vector<bool> filled_;
};

}  // namespace jobwatt::compat::ear
