#include <glob.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/programs.hpp"
#include "base/text.hpp"
#include "run/plugins/trust.hpp"
#include "site/hooks/findings.hpp"

namespace jobwatt::site {
namespace {

/// The files that a shell pattern names.
std::vector<fs::path> matching_files(const fs::path& pattern) {
  glob_t found{};
  std::vector<fs::path> files;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only expanding "~" is
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return files;
}

/// Our link, or the site's own script that runs it or the command.
bool runs_hook(const fs::path& program, const std::string& hook) {
  if (::access(program.c_str(), X_OK) != 0) return false;
  std::error_code unknown;
  if (fs::equivalent(program, core_program(), unknown)) return program.filename() == "site-" + hook;
  const std::string script = read_file(program, 1U << 20).value_or("");
  return script.starts_with("#!") &&
         (contains(script, "site " + hook) || contains(script, "site-" + hook));
}

void check_script(const Site& site, const std::string& key, const std::string& hook,
                  Findings& findings) {
  for (const std::string& pattern : site.slurm.all(lower_case(key))) {
    for (const fs::path& program : matching_files(pattern)) {
      if (!runs_hook(program, hook)) continue;
      if (const auto reason = run::why_not_root_controlled(program))
        return findings.fail(key, *reason);
      return findings.ok(key, program.native());
    }
  }
  findings.fail(key, fmt::format(R"({} does not run "jobwatt site {}"; add: {}={})",
                                 site.slurm.path().native(), hook, key,
                                 (extras_program().parent_path() / ("site-" + hook)).native()));
}

void check_prolog_flags(const Site& site, Findings& findings) {
  const std::string flags = lower_case(site.slurm.value("prologflags"));
  if (contains(flags, "runinjob")) {
    findings.fail("PrologFlags", "with RunInJob, Slurm kills the sampler that the prolog starts");
  } else if (contains(flags, "alloc") || contains(flags, "contain") || contains(flags, "x11")) {
    findings.ok("PrologFlags", site.slurm.value("prologflags"));
  } else {
    findings.warn("PrologFlags",
                  "a node is measured only from its first step on; add: PrologFlags=Alloc");
  }
}

constexpr std::string_view spank_file_name = "spank_jobwatt.so";

struct SpankLine {
  fs::path file;
  fs::path plugin;
  std::string arguments;
};

/// Our lines of a plugstack.conf, and of those that it includes.
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
void find_spank_lines(const fs::path& file, std::vector<SpankLine>& found, int depth = 0) {
  const std::string content = read_file(file).value_or("");
  for (std::string_view rest = content; !rest.empty();) {
    std::string_view line = take_line(rest);
    line = line.substr(0, line.find('#'));
    const std::string_view verb = take_word(line);
    const std::string_view path = take_word(line);
    if (verb != "include" && path.ends_with(spank_file_name)) {
      found.push_back({file, path, std::string(line)});
    }
    if (verb != "include" || depth > 8) continue;
    for (const fs::path& included : matching_files(file.parent_path() / path)) {
      find_spank_lines(included, found, depth + 1);
    }
  }
}

/// How to get the plugin of this installation loaded.
std::string spank_advice(std::string_view verb) {
  const fs::path prefix = core_program().parent_path().parent_path();
  for (const char* folder : {"lib*/jobwatt", "lib/*/jobwatt"}) {
    for (const fs::path& plugin : matching_files(prefix / folder / spank_file_name)) {
      return fmt::format("{}: optional {}", verb, plugin.native());
    }
  }
  return "this jobwatt was built without it, so install Slurm's headers (Debian's libslurm-dev) "
         "and then jobwatt again";
}

/// Where Slurm finds a plugin, if it does. Its default for PluginDir is fixed when it is built, so
/// the usual places stand for that.
std::optional<fs::path> locate_plugin(const Site& site, const fs::path& plugin) {
  std::string folders = site.slurm.value("plugindir");
  if (folders.empty()) folders = "/usr/lib*/slurm:/usr/lib/*/slurm-wlm:/usr/local/lib*/slurm";
  for (const std::string_view folder : split(folders, ':')) {
    for (const fs::path& found : matching_files(folder / plugin)) {
      std::error_code absent;
      if (fs::is_regular_file(found, absent)) return found;
    }
  }
  return std::nullopt;
}

void check_spank_line(const Site& site, const SpankLine& line, Findings& findings) {
  const auto plugin = locate_plugin(site, line.plugin);
  if (!plugin) {
    return findings.fail(
        "SPANK",
        fmt::format("{} names {}, which is not {}, so every sbatch and srun prints an error; {}",
                    line.file.native(), line.plugin.native(),
                    line.plugin.is_absolute() ? "there" : "in PluginDir", spank_advice("write")));
  }
  if (const auto reason = run::why_not_root_controlled(*plugin))
    return findings.fail("SPANK", *reason);
  if ((fs::status(*plugin).permissions() & fs::perms::others_read) == fs::perms::none) {
    return findings.fail(
        "SPANK",
        plugin->native() + " is closed to users, whose sbatch and srun load it; give it mode 644");
  }
  const std::string wanted = "site-dir=" + site.settings.site_dir;
  const bool agrees = contains(line.arguments, "site-dir=")
                          ? contains(line.arguments + ' ', wanted + ' ')
                          : site.settings.site_dir == Settings{}.site_dir;
  if (agrees) return findings.ok("SPANK", line.file.native());
  findings.fail("SPANK", fmt::format("our line in {} needs {}", line.file.native(), wanted));
}

void check_spank(const Site& site, Findings& findings) {
  const std::string named = site.slurm.value("plugstackconfig");
  const fs::path file =
      site.slurm.path().parent_path() / (named.empty() ? "plugstack.conf" : named);
  std::vector<SpankLine> lines;
  find_spank_lines(file, lines);
  if (lines.empty()) {
    return findings.warn(
        "SPANK",
        fmt::format("{} does not load {}, so there are no records of steps and no taskstats, "
                    "and shares go by allocated CPUs; {}",
                    file.native(), spank_file_name, spank_advice("add")));
  }
  for (const SpankLine& line : lines) check_spank_line(site, line, findings);
  if (!contains(site.slurm.value("proctracktype"), "cgroup") &&
      !site.slurm.value("proctracktype").empty()) {
    findings.warn("ProctrackType", "without proctrack/cgroup, taskstats lacks orphaned processes");
  }
}

}  // namespace

void check_slurm(const Site& site, Findings& findings) {
  if (site.slurm.path().empty()) {
    return findings.warn("Slurm",
                         "there is no slurm.conf, so the scheduler's hooks are not checked");
  }
  check_script(site, "Prolog", "prolog", findings);
  check_script(site, "Epilog", "epilog", findings);
  check_script(site, "EpilogSlurmctld", "finish", findings);
  check_prolog_flags(site, findings);
  check_spank(site, findings);
  const std::string slurm_user = site.slurm.value("slurmuser");
  if (!slurm_user.empty() && slurm_user != "root" && slurm_user != site.gather_user) {
    findings.fail("SlurmUser", fmt::format("finish runs as {}, so gather-user cannot be {}",
                                           slurm_user, site.gather_user));
  }
}

}  // namespace jobwatt::site
