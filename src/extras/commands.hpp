#pragma once

#include "cli/command.hpp"

namespace jobwatt {

/// The flag --step. Throws UsageError.
std::optional<Nanos> chosen_step(const Invocation& invocation);

Command acct_command();
Command acct_add_command();
Command acct_flush_command();
Command control_command();
Command export_command();
Command merge_trace_command();
Command import_command();

}  // namespace jobwatt
