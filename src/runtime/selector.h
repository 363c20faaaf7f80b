/* The grammar of ONEAPI_DEVICE_SELECTOR: `backend:device,...` filters joined by semicolons, with
 * those that discard, marked by `!`, last. */
#ifndef RSTI_SELECTOR_H
#define RSTI_SELECTOR_H

#include <restride.h>
#include <stdbool.h>

/* `what` names the text in the message. The other functions take only text that passed. */
rst_status rsti_selector_check(const char *selector, const char *what);

/* Whether the selector could accept any device of the backend. */
bool rsti_selector_concerns(const char *selector, const char *backend);

/* With `as_root`, a sub-device also answers to `*` and to its type, as one does that SYCL has
 * exposed as a root device. */
bool rsti_selector_accepts(const char *selector, const rst_device_info *device, bool as_root);

/* Discarding a device discards its sub-devices. A discard wins over any acceptance. */
bool rsti_selector_discards(const char *selector, const rst_device_info *device);

#endif
