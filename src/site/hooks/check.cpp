#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "run/plugins/sinks.hpp"
#include "run/plugins/trust.hpp"
#include "site/accounting/spool/spool.hpp"
#include "site/hooks/findings.hpp"
#include "site/hooks/gather_dir.hpp"
#include "site/hooks/hooks.hpp"
#include "site/hooks/log.hpp"
#include "site/hooks/node_spool.hpp"
#include "site/hooks/publisher.hpp"

namespace jobwatt::site {
namespace {

void require_root_controlled(const fs::path& program) {
  if (const auto reason = run::why_not_root_controlled(program)) throw Error(*reason);
}

void check_settings_file(const Site& site, Findings& findings) {
  if (site.config.empty()) return findings.ok("settings", "there is no file, so all are defaults");
  const bool is_open =
      (fs::status(site.config).permissions() & fs::perms::others_read) != fs::perms::none;
  if (is_open || site.config != site_config_file())
    return findings.ok("settings", site.config.native());
  findings.fail("settings", site.config.native() +
                                " is closed to users, whose commands need it; give it mode 644");
}

void check_plugins(const Site& site, Findings& findings) {
  if (!site.plugin_problem.empty()) return findings.fail("plugins", site.plugin_problem);
  const auto check = [&](const std::string& name, std::initializer_list<fs::path> programs) {
    findings.examine("plugin " + name, [&] {
      for (const fs::path& program : programs) {
        if (!program.empty()) require_root_controlled(program);
      }
      findings.ok("plugin " + name,
                  programs.begin()->empty() ? "built in" : programs.begin()->native());
    });
  };
  for (const run::DataPlugin& plugin : site.plugins.data)
    check(plugin.name, {plugin.stage, plugin.post});
  for (const run::OutputPlugin& output : site.plugins.outputs) check(output.name, {output.program});
  const std::string limits =
      fmt::format("a hook may take {}, and finish waits {} for late nodes",
                  format_duration(site.hook_limit), format_duration(site.plugins.gather_timeout));
  if (site.staging_time() < site.plugins.gather_timeout) return findings.ok("times", limits);
  findings.warn("times",
                limits + "; a plugin that hangs can make its node late, so raise gather-timeout");
}

bool is_on_a_network(const fs::path& folder) {
  constexpr std::array<std::uint32_t, 5> types{NFS_SUPER_MAGIC, 0x00c36400 /* Ceph */,
                                               0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */,
                                               0x19830326 /* BeeGFS */};
  struct statfs file_system{};
  return ::statfs(folder.c_str(), &file_system) == 0 &&
         std::ranges::count(types, static_cast<std::uint32_t>(file_system.f_type)) > 0;
}

void check_log(const fs::path& folder, Findings& findings) {
  const fs::path file = log_file_in(folder);
  const std::string text = read_file(file).value_or("");
  if (text.empty() || age_of(file) > Nanos(24h)) return;
  findings.warn("log",
                fmt::format("{} ends with: {}", file.native(), split(trim(text), '\n').back()));
}

void check_spool(const Site& site, Findings& findings) {
  site.prepare_node();
  if (is_on_a_network(site.spool())) {
    findings.warn("spool",
                  site.plugins.spool.native() + " is on a network; no other node may share it");
  }
  const std::uint64_t bytes =
      enforce_limits(site.spool() / "jobs", {}, [](const fs::path&, bool) { return false; });
  const auto has_ended = [](const SpooledJob& job) {
    return path_exists(job.job_file()) && !path_exists(job.delivered()) && job.claim(after(0s));
  };
  const std::size_t waiting = std::ranges::count_if(spooled_jobs(site), has_ended);
  const std::string use =
      fmt::format("{} holds {} of {} MiB", site.spool().native(),
                  format_bytes(static_cast<double>(bytes)), site.settings.spool_max_mib);
  if (waiting == 0) findings.ok("spool", use);
  if (waiting > 0)
    findings.warn(
        "spool", fmt::format("{}, with {} not yet delivered", use, count_of(waiting, "ended job")));
  check_log(site.spool(), findings);
}

void check_sensors(const Site& site, Findings& findings) {
  if (!site.settings.meter_command.empty())
    findings.warn("sensors", "site mode does not run meter-command");
  const auto source = find_published_source(site.settings);
  if (!source) {
    return findings.warn("sensors",
                         R"(there is no CPU energy counter to publish (see "jobwatt sensors"))");
  }
  std::vector<std::string> names;
  for (const recording::Device& device : source->catalog().devices) names.push_back(device.name);
  findings.ok("sensors", "CPU energy from " + name_a_few(names));
}

/// As the gather user, since root can read and write what `finish` cannot.
void check_access(const Site& site, Findings& findings) {
  const auto expect = [&](const fs::path& path, int access) {
    if (path.empty() || ::access(path.c_str(), access) == 0) return;
    findings.fail("access", fmt::format("{} {}", site.gather_user,
                                        cannot(access == R_OK ? "read" : "write", path)));
  };
  expect(site.config, R_OK);
  expect(site.settings.rur_conf, R_OK);
  for (const run::OutputPlugin& output : site.plugins.outputs) {
    if (!output.program.empty() || output.name != "file") continue;
    const fs::path log = output.arg;
    if (const auto reason = why_unfit_for_a_log(log, run::PluginOwner::site)) {
      findings.fail("access", fmt::format("{} is not written, because {}", output.arg, *reason));
    } else {
      expect(path_exists(log) ? log : log.parent_path(), W_OK);
    }
  }
}

void check_users_access(const Site& site, Findings& findings) try {
  // This tests whether the file system has ACLs. It admits only root, to a folder that holds only
  // host names.
  run::restrict_to_user(site.gather_dir / "checked", 0);
  for (fs::path way = site.gather_dir; way.has_relative_path();) {
    way = way.parent_path();
    if ((fs::status(way).permissions() & fs::perms::others_exec) != fs::perms::none) continue;
    throw Error(way.native() + " does not let everyone pass");
  }
  findings.ok("users", "each can report their own jobs");
} catch (const Error& error) {
  findings.warn("users", fmt::format("they cannot report their own jobs: {}", error.what()));
}

/// Only another machine can show that the folder is shared, so each check leaves its name there.
void check_gather_dir(const Site& site, Findings& findings) {
  enter_gather_dir(site);
  const fs::path checked = site.gather_dir / "checked";
  make_folder(checked);
  replace_file(checked / short_node_name(site.node), "");
  const std::vector<std::string> hosts = list_folder(checked);
  const std::string text =
      fmt::format("{} can write in {}, which has been checked from {}", site.gather_user,
                  site.gather_dir.native(), name_a_few(hosts));
  if (hosts.size() > 1) findings.ok("gathering", text);
  if (hosts.size() < 2) findings.warn("gathering", text + " alone; check from another machine too");
  check_users_access(site, findings);
  check_log(site.gather_dir, findings);
  if (!site.is_controller()) return;
  check_access(site, findings);
  check_finish(site, findings);
  if (const auto problem = flush_spool_within(30s, site.settings))
    return findings.fail("account", *problem);
  findings.ok("account", "the database takes records");
}

void check_installation(const SettingInputs& inputs, Findings& findings) {
  const Site site(inputs);
  reset_process_state();
  check_settings_file(site, findings);
  findings.examine("program", [&] {
    for (const fs::path& part : {core_program(), extras_program(), data_folder() / "python",
                                 data_folder() / "python/rur_plugins/__init__.py"}) {
      if (path_exists(part)) require_root_controlled(part);
    }
    findings.ok("program", core_program().native());
  });
  check_slurm(site, findings);
  check_plugins(site, findings);
  if (geteuid() == 0) {
    findings.examine("spool", [&] { check_spool(site, findings); });
    check_sensors(site, findings);
  } else {
    findings.warn("spool", "only root can check a node's spool and sensors");
  }
  // Last, since it gives up root.
  findings.examine("gathering", [&] { check_gather_dir(site, findings); });
}

}  // namespace

SiteCheck check_site(const SettingInputs& inputs) {
  Findings findings;
  findings.examine("settings", [&] { check_installation(inputs, findings); });
  return {findings.text(), !findings.has_failed()};
}

}  // namespace jobwatt::site
