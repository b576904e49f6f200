#include "recording/plugin_files.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/ids.hpp"
#include "base/json.hpp"

namespace jobwatt::recording {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PluginProblem, plugin, host, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeStaging, host, ranks, lines, problems)

std::string PluginProblem::text() const {
  return fmt::format("plugin {}{}{}: {}", plugin, host.empty() ? "" : " on ", host, message);
}

std::string_view PluginResult::state() const {
  if (!output) return "failed";
  return missing_nodes.empty() ? "complete" : "partial";
}

fs::path staging_path(const fs::path& run, std::string_view host) {
  return run / to_identifier(host, 63).append(staging_suffix);
}

void save_staging(const fs::path& run, const NodeStaging& staging) {
  replace_file(staging_path(run, staging.host), json_text(nlohmann::json(staging)) + '\n');
}

std::optional<NodeStaging> read_staging(const fs::path& file) try {
  return nlohmann::json::parse(shallow_json(read_file(file).value_or(""))).get<NodeStaging>();
} catch (const std::exception&) {
  return std::nullopt;
}

std::vector<NodeStaging> read_stagings(const fs::path& run) {
  std::vector<NodeStaging> stagings;
  for (const std::string& name : list_folder(run)) {
    if (!name.ends_with(staging_suffix)) continue;
    if (auto staging = read_staging(run / name)) stagings.push_back(std::move(*staging));
  }
  return stagings;
}

fs::path plugin_results_path(const fs::path& run) { return run / "plugins.json"; }

void save_plugin_results(const fs::path& run, const PluginResults& results) {
  nlohmann::json all{{"plugins", nlohmann::json::array()}, {"output_problems", results.of_outputs}};
  for (const PluginResult& result : results.data) {
    nlohmann::json& entry = all["plugins"].emplace_back();
    entry["name"] = result.name;
    if (result.output) entry["output"] = *result.output;
    entry["nodes"] = result.nodes;
    entry["missing_nodes"] = result.missing_nodes;
    entry["problems"] = result.problems;
  }
  replace_file(plugin_results_path(run), json_text(all, {.indent = 2}) + '\n');
}

PluginResults read_plugin_results(const fs::path& run) try {
  constexpr std::size_t largest_bytes = std::size_t{1} << 30;
  check_file_size(plugin_results_path(run), largest_bytes);
  const auto text = read_file(plugin_results_path(run), largest_bytes);
  // Site mode lets a user read their job's recordings, but not what the site's plugins found.
  if (!text && (errno == ENOENT || errno == EACCES)) return {};
  if (!text) throw Error(cannot("read", plugin_results_path(run)));
  const auto all = nlohmann::json::parse(shallow_json(*text));
  PluginResults results;
  all.at("output_problems").get_to(results.of_outputs);
  for (const nlohmann::json& entry : all.at("plugins")) {
    PluginResult& result = results.data.emplace_back();
    entry.at("name").get_to(result.name);
    if (entry.contains("output")) entry["output"].get_to(result.output.emplace());
    entry.at("nodes").get_to(result.nodes);
    entry.at("missing_nodes").get_to(result.missing_nodes);
    entry.at("problems").get_to(result.problems);
  }
  return results;
} catch (const nlohmann::json::exception&) {
  throw Error(plugin_results_path(run).native() + " is damaged, so the plugins' results are lost");
}

std::string as_json_object(std::string_view line) {
  if (line.starts_with('{') && nlohmann::json::accept(line)) return std::string(line);
  return fmt::format(R"({{"output": {}}})", json_text(nlohmann::json(line)));
}

}  // namespace jobwatt::recording
