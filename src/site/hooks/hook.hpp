#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include "site/hooks/job.hpp"
#include "site/hooks/site.hpp"

namespace jobwatt::site {

/// What a scheduler's hook was called with.
struct HookCall {
  SettingInputs inputs;
  KeyValues flags;  ///< With a job id among them, the environment is ignored.
};

/// Lets the hook return to the scheduler while the work continues.
using Release = std::function<void()>;
using HookWork = void (*)(const Site&, SiteJob, const Release&);

/// Does `work` in another process, and returns when that releases us, ends in any way, or reaches
/// the site's limit. So no crash and no hang of ours can make the scheduler drain a node.
void run_hook(HookCall call, HookWork work);

/// Replaces the working directory, environment and umask that the caller passed on.
void reset_process_state();

/// Like `spawn_detached`, for a process that signals can end. It logs what `body` throws. Throws
/// Error if it cannot be started.
void spawn_site_helper(std::string_view role, std::initializer_list<int> kept,
                       const std::function<void()>& body);

}  // namespace jobwatt::site
