#include "recording/added_tags.hpp"

#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"

namespace jobwatt::recording {
namespace {

constexpr std::string_view tag_suffix = ".jwt";

std::set<std::string> tag_files(const fs::path& run) {
  std::set<std::string> files;
  for (std::string& name : list_folder(run)) {
    if (name.ends_with(tag_suffix)) files.insert(std::move(name));
  }
  return files;
}

/// The digest keeps apart the names that differ in case, or in letters that a file's name lacks.
std::string tag_file(const std::string& name) {
  return fmt::format("tag-{}-{}{}", to_identifier(name, 24), digest_hex(name, 12), tag_suffix);
}

}  // namespace

void add_tags(const fs::path& run, const Tags& tags) {
  std::set<std::string> files = tag_files(run);
  for (const auto& [name, value] : tags) files.insert(tag_file(name));
  if (files.size() > most_tags) {
    throw Error(fmt::format("{} would have more than {} added tags; for many values, use a counter",
                            run.native(), most_tags));
  }
  for (const auto& [name, value] : tags)
    replace_file(run / tag_file(name), fmt::format("{}={}\n", name, value));
}

Tags added_tags(const fs::path& run, std::vector<std::string>& unreadable) {
  Tags tags;
  for (const std::string& name : tag_files(run)) {
    const std::string line = read_file(run / name, 1024).value_or("");
    try {
      add_tag_lines(tags, line.empty() ? "?" : trim(line));
    } catch (const UsageError&) {
      unreadable.push_back(name);
    }
  }
  return tags;
}

}  // namespace jobwatt::recording
