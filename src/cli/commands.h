/* The commands. Each gives false after recording a failure. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options.h"

bool command_run(const options *line);
bool command_convert(const options *line);
bool command_list(const options *line);
bool command_explain(const options *line);
bool command_draw(const options *line);
bool command_bench(const options *line);
bool command_info(const options *line);
bool command_selftest(const options *line);

#endif
