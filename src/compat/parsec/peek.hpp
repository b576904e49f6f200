#pragma once

#include <optional>

#include "compat/parsec/view.hpp"
#include "views/report/report.hpp"

namespace jobwatt::compat::peek {

enum class Layout { text, json, parsec, xml };

struct PeekOptions {
  Layout layout = Layout::text;
  std::optional<int> rank;     ///< Leave out all others.
  std::optional<Nanos> every;  ///< Go on until the job ends.
};

// Both throw Error.
void show_header(SnapshotSource& source, const PeekOptions& options, const views::Output& out);
void show_data(SnapshotSource& source, const PeekOptions& options, const views::Output& out);

}  // namespace jobwatt::compat::peek
