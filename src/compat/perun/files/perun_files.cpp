#include "compat/perun/files/perun_files.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "compat/perun/files/app_file.hpp"
#include "compat/perun/files/json_file.hpp"
#include "compat/perun/files/run_to_tree.hpp"
#include "compat/perun/files/tree_to_run.hpp"
#include "compat/perun/files/views.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::compat::perun {
namespace {

std::string stem_of(const Node& app, const Node& run) {
  return safe_name(app.id) + '_' + safe_name(run.id);
}

void stream(formats::OutputFile file, const Node& node,
            void (*write)(const Node&, const views::Output&)) {
  write(node, [&](std::string_view piece) { file.write(piece); });
  file.close();
}

Node app_to_export(const formats::ExportRequest& request) {
  const analysis::RunSummary& run = request.run;
  if (run.energy.estimated) {
    print_message("perun takes every joule for measured, but these are " +
                  views::basis_phrase(run.energy));
  }
  const std::string name = safe_name(run.header.run.name);
  std::vector<Node> runs;
  runs.push_back(tree_of(run, {.app = name,
                               .run_id = request.stem(),
                               .factors = request.facility.factors,
                               .step = request.step}));
  return app_of(name, std::move(runs));
}

void export_with_basis(std::string_view format, const formats::ExportRequest& request,
                       const std::string& note) {
  const Node app = app_to_export(request);
  write_view(format, app, app.nodes.front(), request.out);
  write_basis_file(request.run, stem_of(app, app.nodes.front()), {note}, request.out);
}

bool has_hosts(const Node& run) {
  return std::ranges::any_of(run.nodes, [](const Node& round) { return !round.nodes.empty(); });
}

std::vector<formats::ImportedRun> read_app_files(const std::vector<fs::path>& files) {
  std::vector<formats::ImportedRun> runs;
  std::map<std::string, std::string> begins;  // by id
  ProgressBar bar("Reading perun's files", files.size());
  for (const fs::path& file : files) {
    const Node app = read_app_file(file);
    if (std::ranges::none_of(app.nodes, has_hosts)) {
      throw Error(file.native() + " holds no run in which perun read a sensor");
    }
    for (const Node& run : app.nodes) {
      if (!has_hosts(run)) {
        print_message(fmt::format(R"({}: run "{}" is left out, because perun read no sensor in it)",
                                  file.native(), printable(run.id)));
        continue;
      }
      try {
        // An application's HDF5 and JSON files hold the same runs.
        const std::string begin = run.text("execution_dt");
        const std::string wanted = fmt::format("perun-{}-{}", app.id, run.id);
        std::string id = to_identifier(wanted);
        if (id.size() < wanted.size() || begins.try_emplace(id, begin).first->second != begin) {
          id = fmt::format("{}-{}", to_identifier(wanted, 55), digest_hex(wanted + begin, 8));
        }
        const auto has_id = [&](const formats::ImportedRun& each) {
          return each[0].header().run.id == id;
        };
        if (std::ranges::none_of(runs, has_id)) runs.push_back(recordings_of(run, app.id, id));
      } catch (const Error& error) {
        throw Error(
            fmt::format(R"({}: run "{}": {})", file.native(), printable(run.id), error.what()));
      }
    }
    bar.show(&file - files.data());
  }
  return runs;
}

}  // namespace

bool is_view(std::string_view format) {
  return format == "text" || format == "json" || format == "csv" || format == "bench";
}

std::string no_pickle(const fs::path& file) {
  return fmt::format(R"(a pickle holds perun's own classes; "perun export {} pickle" makes it)",
                     views::path_phrase(file));
}

void write_view(std::string_view format, const Node& app, const Node& run,
                formats::OutputFolder& out) {
  const std::string stem = stem_of(app, run);
  if (format == "text") out.write(stem + ".txt", text_report(app, run));
  if (format == "json") stream(out.open(safe_name(app.id) + ".json"), app, write_json);
  if (format == "csv") stream(out.open(stem + ".csv"), run, write_csv);
  if (format == "bench") out.write(stem + ".json", bench_json(app, run));
}

void export_hdf5(const formats::ExportRequest& request) {
  Node app = app_to_export(request);
  const fs::path file = request.out.folder() / (app.id + ".hdf5");
  accumulate(file, app.id, app.nodes);
  request.print(printable(views::path_phrase(file)) + '\n');
}

void export_json(const formats::ExportRequest& request) {
  const Node app = app_to_export(request);
  write_view("json", app, app.nodes.front(), request.out);
}

void export_csv(const formats::ExportRequest& request) {
  export_with_basis("csv", request,
                    "A value in W is the mean since the row before, and is empty where it is "
                    "unknown. A host's sensors in W add up to its energy.");
}

void export_bench(const formats::ExportRequest& request) {
  export_with_basis("bench", request,
                    "ENERGY is the mean of the rounds, with overhead-watts and pue applied.");
}

formats::Importer importer() { return {"perun's HDF5 and JSON", is_app_file, read_app_files}; }

}  // namespace jobwatt::compat::perun
