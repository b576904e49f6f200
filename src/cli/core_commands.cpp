#include "cli/dispatch.hpp"

namespace jobwatt {

std::vector<Command> core_commands() {
  return {
      run_command(),           //
      report_command(),        //
      compare_command(),       //
      list_command(),          //
      peek_command(),          //
      sensors_command(),       //
      start_command(),         //
      stop_command(),          //
      mark_command(),          //
      config_command(),        //
      metadata_command(),      //
      site_check_command(),    //
      check_plugin_command(),  //
      site_prolog_command(),   //
      site_epilog_command(),   //
      site_finish_command(),   //
      site_sweep_command(),    //
      watch_command(),         //
      attach_command(),        //
      series_command(),        //
      adopt_command(),         //
  };
}

}  // namespace jobwatt
