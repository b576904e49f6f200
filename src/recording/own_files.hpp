#pragma once

#include <array>
#include <string_view>

namespace jobwatt::recording {

/// The names of all that jobwatt puts in a run's folder, as patterns for fnmatch(). Git is told to
/// pass over them, and "jobwatt prune" removes no others.
inline constexpr std::array own_folders{"*.meters", "plugins"};
inline constexpr std::array own_files{"*.jwr",       "*.jws",      "*.jwp",        "tag-*.jwt",
                                      "control.log", "output.log", "plugins.json", "steps-*.jsonl",
                                      ".launch-*",   ".*.part"};
inline constexpr std::array own_files_in_folders{"plugins/*", "plugins/.*", "*.meters/.*.part",
                                                 "*.meters/*.jwm", "slurm.meters/*.json"};

inline constexpr std::string_view ignore_file = ".gitignore";
/// How ours begins. Its rules differ from one release to the next.
inline constexpr std::string_view ignore_file_title =
    "# Made by jobwatt. \"git add --force\" commits this run.\n";

}  // namespace jobwatt::recording
