#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "fuzz/target.hpp"
#include "recording/frame.hpp"
#include "recording/run_folder.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::fuzz {

/// A part that is named by a number is the payload of a frame of that kind, and gets a checksum.
/// "file" begins another recording, and any other part is taken as it is.
void recording(std::string_view input) {
  std::vector<std::string> files(1);
  for (const auto& [name, body] : parts_of(input)) {
    if (name == "file" && files.size() < 3) files.emplace_back();
    if (const auto kind = parse_integer<std::uint8_t>(name)) {
      append_frame(files.back(), static_cast<recording::FrameKind>(*kind), body);
    } else {
      files.back() += body;
    }
  }
  const ScratchFolder folder;
  for (std::size_t i = 0; i < files.size(); ++i) {
    folder.write(recording::recording_name("n", std::to_string(i)), files[i]);
  }
  const analysis::RunSummary run = analysis::load_runs({folder.path()});
  show(run);
  if (run.nodes.empty()) throw Error("no node was measured");
}

}  // namespace jobwatt::fuzz
