#include "site/hooks/site.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "measure/sampler/plan.hpp"
#include "run/plugins/trust.hpp"
#include "site/hooks/job.hpp"

namespace jobwatt::site {
namespace {

/// Empty if there is none.
fs::path site_config(const SettingInputs& inputs) {
  if (inputs.config_file) return fs::absolute(*inputs.config_file);
  const fs::path path = site_config_file();
  return ::access(path.c_str(), F_OK) == 0 || errno != ENOENT ? path : fs::path();
}

Settings site_settings(const SettingInputs& inputs, const fs::path& config) {
  SettingInputs own{
      .flags = inputs.flags, .config_file = "/dev/null", .reads_files = !config.empty()};
  if (own.reads_files) {
    if (::access(config.c_str(), R_OK) != 0) throw UsageError(cannot("read", config));
    if (const auto reason = run::why_not_root_controlled(config)) {
      throw UsageError(
          fmt::format("site mode takes no settings from {}: {}", config.native(), *reason));
    }
    own.environment.variables["JOBWATT_SITE_CONFIG"] = config;
  }
  Settings settings = load_settings(own);
  measure::check_source_filters(settings);
  for (const char* name : {"site-dir", "gather-dir", "plugin-spool", "acct-spool", "rur-conf"}) {
    const std::string path = find_setting(name)->format(settings);
    if (path.empty() || path.starts_with('/')) continue;
    throw UsageError(fmt::format("{}: site mode has no working directory, so {} must be absolute",
                                 settings.origin(name).place, name));
  }
  return settings;
}

std::string first_known(std::initializer_list<std::string> texts) {
  return *std::ranges::find_if_not(texts, &std::string::empty);
}

/// EpilogSlurmctld is not told where slurm.conf is, but it runs as the SlurmUser.
std::string own_user_name() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
  const passwd* entry = geteuid() == 0 ? nullptr : getpwuid(geteuid());
  return entry ? entry->pw_name : "root";
}

fs::path gather_dir_or_default(const fs::path& named) {
  return named.empty() ? "/var/lib/jobwatt/gather" : named;
}

}  // namespace

fs::path gather_dir_of(const Settings& settings) {
  if (!settings.gather_dir.empty() || settings.rur_conf.empty()) {
    return gather_dir_or_default(settings.gather_dir);
  }
  try {
    return gather_dir_or_default(load_plugins(settings, run::PluginOwner::site).gather_dir);
  } catch (const Error&) {
    return gather_dir_or_default({});  // as the hooks do
  }
}

Site::Site(const SettingInputs& inputs)
    : config(site_config(inputs)),
      settings(site_settings(inputs, config)),
      slurm(SlurmConf::find(inputs.environment)),
      hook_limit(std::min(settings.hook_timeout, slurm.script_limit().value_or(24h) * 4 / 5)),
      node(first_known(
          {settings.node_name, inputs.environment.text("SLURMD_NODENAME"), host_name()})),
      gather_user(first_known({settings.gather_user, slurm.value("slurmuser"), own_user_name()})) {
  try {
    plugins = load_plugins(settings, run::PluginOwner::site);
  } catch (const Error& error) {
    plugin_problem = error.what();
  }
  if (plugins.empty()) {
    plugins = {.owner = run::PluginOwner::site,
               .spool = first_known({settings.plugin_spool, run::default_site_spool}),
               .gather_dir = settings.gather_dir,
               .gather_timeout = settings.gather_timeout};
  }
  gather_dir = gather_dir_or_default(plugins.gather_dir);
  // A node needs the time of its plugins before it can deliver, so gathering may take longer.
  const Nanos gathering = plugins.gather_timeout > 0s ? plugins.gather_timeout : 2 * hook_limit;
  plugins.cap_timeouts(std::max(hook_limit - run::time_to_end_a_plugin - 1s, hook_limit / 4));
  plugins.gather_timeout = gathering;
}

void Site::prepare_node() const {
  if (geteuid() != 0) throw Error("site mode has to run as root on a node");
  for (const fs::path& folder :
       {plugins.spool, spool(), fs::path(settings.site_dir), job_sockets(), private_sockets()}) {
    run::prepare_own_folder(folder);
  }
  for (const fs::path& folder : {spool(), job_sockets(), private_sockets()})
    ::chmod(folder.c_str(), 0700);
  ::chmod(settings.site_dir.c_str(), 0755);
}

Nanos Site::staging_time() const {
  Nanos longest{};
  for (const run::DataPlugin& plugin : plugins.data) {
    if (!plugin.is_built_in())
      longest = std::max(longest, plugin.stage_timeout + run::time_to_end_a_plugin);
  }
  return longest;
}

bool Site::is_controller() const {
  std::vector<std::string> hosts = slurm.all("slurmctldhost");
  if (hosts.empty()) hosts = slurm.all("controlmachine");
  return hosts.empty() || std::ranges::any_of(hosts, [](std::string_view host) {
           return short_node_name(host.substr(0, host.find('('))) == short_node_name(host_name());
         });
}

bool Site::writes_for_users() const { return std::ranges::any_of(plugins.outputs, is_user_output); }

}  // namespace jobwatt::site
