#include "formats/paraver/original_trace.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "formats/paraver/run_labels.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// Empty if there is none, since a trace needs neither its .pcf nor its .row.
std::string read_companion(const fs::path& trace, std::string_view extension) {
  const fs::path path = companion_of(trace, extension);
  constexpr std::size_t largest_bytes = 1U << 30;
  check_file_size(path, largest_bytes);
  const std::optional<std::string> bytes = read_file(path, largest_bytes);
  if (!bytes && errno != ENOENT) throw Error(cannot("read", path));
  return plain_text(bytes.value_or(""));
}

}  // namespace

fs::path find_trace(const fs::path& folder) {
  std::error_code absent;
  const fs::path place = fs::is_directory(folder / "trace", absent) ? folder / "trace" : folder;
  const std::vector<std::string> names = list_folder(place);
  std::vector<std::string> traces;
  for (const std::string& name : names) {
    const bool is_copy =
        name.ends_with(".gz") && std::ranges::count(names, fs::path(name).stem().native()) > 0;
    if ((name.ends_with(".prv") || name.ends_with(".prv.gz")) && !is_copy) traces.push_back(name);
  }
  for (const std::string& name : traces) {
    // That is the name which compss_gentrace gives.
    if (traces.size() == 1 || name.starts_with("trace.prv")) return place / name;
  }
  if (!traces.empty()) {
    throw Error(fmt::format("{} holds several traces: {}; name the one to merge", place.native(),
                            printable(name_a_few(traces))));
  }
  if (std::ranges::any_of(names, [](const auto& name) { return name.ends_with(".tar.gz"); })) {
    throw Error(fmt::format(
        R"({} holds only the nodes' archives; run "compss_gentrace" there to make the trace)",
        place.native()));
  }
  throw Error(fmt::format(
      R"({} holds no .prv or .prv.gz; with COMPSs, run the job with --tracing and then "compss_gentrace" in its log folder's trace/)",
      place.native()));
}

OriginalTrace::OriginalTrace(fs::path trace, TraceLayout header)
    : path(std::move(trace)),
      layout(std::move(header)),
      pcf(read_companion(path, ".pcf")),
      labels(parse_labels(pcf)) {
  layout.take_names(read_companion(path, ".row"));
  for (const auto& [type, label] : labels) {
    if (label.name != event::node_power.label) continue;
    throw Error(fmt::format(
        "{} has power already ({}), which views would add to the run's; merge the trace that it "
        "was made from",
        path.native(), label.name));
  }
}

std::uint32_t OriginalTrace::find_type(const std::string& name) const {
  if (const auto number = parse_integer<std::uint32_t>(name)) return *number;
  std::vector<std::string> names;
  for (const auto& [type, label] : labels) {
    if (lower_case(label.name) == lower_case(name)) return type;
    names.push_back(label.name);
  }
  throw UsageError(fmt::format(
      R"({} labels no event type "{}"; {})", companion_of(path, ".pcf").native(), name,
      names.empty() ? "give its number"
                    : fmt::format(R"(did you mean "{}"?)", printable(nearest(name, names)))));
}

std::uint32_t OriginalTrace::first_free_type() const {
  std::uint32_t first = usual_first_type;
  while (labels.lower_bound(first) != labels.lower_bound(first + type_range)) first += type_range;
  return first;
}

void OriginalTrace::copy_lines(bool sorted, const fs::path& scratch,
                               const TraceWriter::LineSink& take) const {
  if (sorted) {
    TraceReader reader(path, "Merging");
    while (const TraceLine* line = reader.next()) {
      const std::int64_t until = take(line->time, line->text);
      const std::string_view more = reader.next_lines_until(until);
      if (!more.empty()) take(until, more);
    }
    return;
  }
  RecordSorter sorter(scratch, 64U << 20);
  std::uint64_t lines = 0;
  for (TraceReader reader(path, "Sorting"); const TraceLine* line = reader.next(); ++lines) {
    sorter.add({line->time, 0}, line->text);
  }
  ProgressBar progress("Merging", lines);
  for (std::uint64_t done = 0; const RecordSorter::Record* record = sorter.next(); ++done) {
    take(record->key.first, record->bytes);
    if (done % 65536 == 0) progress.show(done);
  }
}

}  // namespace jobwatt::formats::paraver
