#pragma once

#include <string>

#include "site/hooks/hook.hpp"

// The site commands. The first three are each a `HookWork`.

namespace jobwatt::site {

void site_prolog(const Site& site, SiteJob job, const Release& release);
void site_epilog(const Site& site, SiteJob job, const Release& release);
void site_finish(const Site& site, SiteJob job, const Release& release);

/// Does now what the next hooks on this machine would catch up on. Throws Error if something is
/// left.
void sweep_site(const SettingInputs& inputs);

struct SiteCheck {
  std::string text;
  bool passed = false;
};

SiteCheck check_site(const SettingInputs& inputs);

}  // namespace jobwatt::site
