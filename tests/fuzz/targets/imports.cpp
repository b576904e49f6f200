#include "base/error.hpp"
#include "compat/codecarbon/import_codecarbon.hpp"
#include "compat/ear/import_ear.hpp"
#include "compat/perun/files/perun_files.hpp"
#include "fuzz/target.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::fuzz {
namespace {

void import_parts(const formats::Importer& importer, std::string_view input) {
  const ScratchFolder folder;
  std::vector<fs::path> files;
  for (const Part& part : parts_of(input)) {
    const fs::path file = folder.write(std::to_string(files.size()), part.body);
    if (importer.recognises(file, part.body)) files.push_back(file);
  }
  if (files.empty()) throw Error("no file is recognised");
  for (const formats::ImportedRun& run : importer.read(files)) show(run);
}

}  // namespace

void codecarbon_files(std::string_view input) {
  import_parts(compat::codecarbon::importer(), input);
}

void ear_files(std::string_view input) { import_parts(compat::ear::importer(), input); }

void perun_json(std::string_view input) { import_parts(compat::perun::importer(), input); }

}  // namespace jobwatt::fuzz
