#include "fuzz/target.hpp"
#include "run/plugins/rur_conf.hpp"
#include "settings/loading.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::fuzz {

/// Through rur.conf, which uses all that the INI reader gives.
void ini_file(std::string_view input) {
  static const ScratchFolder folder;
  run::read_rur_conf(folder.write("rur.conf", input));
}

/// The syntax is toml++'s to read, and the values are ours.
void toml_file(std::string_view input) {
  static const ScratchFolder folder;
  const Settings settings =
      load_settings({.config_file = folder.write("jobwatt.toml", input),
                     .environment = {{{"JOBWATT_SITE_CONFIG", "/dev/null"}}}});
  for (const SettingSpec& spec : setting_specs()) spec.format(settings);
}

}  // namespace jobwatt::fuzz
