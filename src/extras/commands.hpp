#pragma once

#include "cli/command.hpp"

namespace jobwatt {

Command acct_command();
Command acct_add_command();
Command acct_flush_command();
Command control_command();
Command export_command();
Command merge_trace_command();
Command import_command();
Command ear_command();
Command serve_command();
Command forward_command();
Command perun_command();
Command top_command();

}  // namespace jobwatt
