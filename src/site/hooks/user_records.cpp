#include "site/hooks/user_records.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "run/plugins/conclusion.hpp"
#include "site/hooks/log.hpp"

namespace jobwatt::site {

void leave_user_records(const GatheredJob& gathered, const std::string& run,
                        const run::JobIdentity& identity) {
  make_folder(gathered.for_user());
  replace_file(gathered.for_user() / run,
               KeyValues{{{"apid", identity.apid}, {"cmdname", identity.cmdname}}}.format());
}

bool write_user_records(const Site& site, const run::UserIds& gather_user, const SiteJob& job) {
  const GatheredJob gathered(site, job.key());
  std::vector<std::string> runs;
  {
    const run::ActingAs acting(gather_user);
    if (!is_there(gathered.concluded())) return false;
    runs = list_folder(gathered.for_user());
  }
  // The job's own come last, as in the other outputs.
  std::ranges::stable_partition(runs, [&](const std::string& run) { return run != job.key(); });
  run::PluginSet only_user = site.plugins;
  std::erase_if(only_user.outputs, std::not_fn(is_user_output));
  for (const std::string& run : runs) {
    KeyValues facts;
    recording::PluginResults results;
    {
      const run::ActingAs acting(gather_user);
      facts = KeyValues::parse(read_file(gathered.for_user() / run).value_or(""));
      if (::unlink((gathered.for_user() / run).c_str()) != 0) continue;
      results = recording::read_plugin_results(gathered.runs() / run);
    }
    // Whose they are is taken from this node's own note.
    const run::JobIdentity identity{job.uid(), facts.text("apid"), job.text("job-id"),
                                    facts.text("cmdname")};
    for (const recording::PluginProblem& problem :
         write_outputs(only_user, identity, {}, results.data)) {
      log_line(fmt::format("job {}: {}", run, problem.text()));
    }
  }
  return true;
}

}  // namespace jobwatt::site
