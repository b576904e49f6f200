#include <unistd.h>

#include "base/error.hpp"
#include "site/hooks/hooks.hpp"
#include "site/hooks/job_finalize.hpp"
#include "site/hooks/log.hpp"
#include "site/hooks/spool_upload.hpp"

namespace jobwatt::site {

void sweep_site(const SettingInputs& inputs) {
  const Site site(inputs);
  leave_callers_world();
  listen_to_log(print_message);
  bool is_done = true;
  if (geteuid() == 0 && is_there(site.spool())) {
    log_in(site.spool());
    is_done = sweep_node(site);
  }
  if (site.is_controller()) {
    enter_gather_dir(site);
    is_done &= sweep_gather_dir(site, 0s) && flush_account(site);
  }
  if (!is_done) throw Error(R"(some jobs are still waiting; see "jobwatt site check")");
}

}  // namespace jobwatt::site
