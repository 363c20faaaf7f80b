/* The core's services, for all files of the CPU backend. */
#ifndef RESTRIDE_CPU_SERVICES_H
#define RESTRIDE_CPU_SERVICES_H

#include <restride/backend.h>

/* Set by rst_backend_entry(), before any other call. */
extern const rst_services *rsti_cpu_services;

#endif
