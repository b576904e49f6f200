#include <cmath>

#include "compat/parsec/reader_layouts.hpp"
#include "fuzz/target.hpp"
#include "measure/sources/parsec/totals.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::fuzz {

/// Each part is a page, filled up with zeros, and "again" begins the segment's next state.
void parsec_segment(std::string_view input) {
  std::vector<std::string> states(1);
  for (const auto& [name, body] : parts_of(input)) {
    if (name == "again") states.emplace_back();
    std::string& bytes = states.back() += body;
    bytes.resize((bytes.size() / measure::parsec::page_bytes + 1) * measure::parsec::page_bytes);
  }
  static const ScratchFolder folder;
  measure::parsec::CounterTotals totals;
  measure::NodeNames names({});
  recording::Marks marks;
  for (const std::string& bytes : states) {
    const measure::parsec::Snapshot snapshot =
        measure::parsec::read_segment(folder.write("segment", bytes));
    compat::peek::outline_text(snapshot.contents.schema);
    compat::peek::xml_text(snapshot.contents.schema);
    compat::peek::data_text(snapshot.contents);
    totals.add(snapshot, names, marks);
    for (const recording::CounterValue& value : totals.release()) {
      require(!std::isnan(value.real), "no total spoils a frame");
    }
  }
}

}  // namespace jobwatt::fuzz
