/* RESTRIDE_VERBOSE: a line on standard error for each run of a plan. */
#ifndef RSTI_TRACE_H
#define RSTI_TRACE_H

#include "runtime/event.h"

bool rsti_trace_is_wanted(void);
/* For an event that ran a plan, and has ended but still holds it. */
void rsti_trace(const rst_event *event);

#endif
