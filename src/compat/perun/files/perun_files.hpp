#pragma once

#include "compat/perun/files/tree.hpp"
#include "formats/common/export_request.hpp"
#include "formats/common/importing.hpp"

// perun's files, for `export` and `import`. Everything throws Error.

namespace jobwatt::compat::perun {

/// Whether `write_view` takes this format. It does not take "hdf5" and "pickle".
bool is_view(std::string_view format);

/// Says how to get a pickle of `file`.
std::string no_pickle(const fs::path& file);

/// Writes a run of `app` under perun's name for the file. JSON shows all of `app` instead.
void write_view(std::string_view format, const Node& app, const Node& run,
                formats::OutputFolder& out);

/// If the application's file is there already, the run is added to it.
void export_hdf5(const formats::ExportRequest& request);
void export_json(const formats::ExportRequest& request);
void export_csv(const formats::ExportRequest& request);
void export_bench(const formats::ExportRequest& request);

formats::Importer importer();

}  // namespace jobwatt::compat::perun
