/* Goes before a module, to make its kernels functions of the host that report each access to
 * traffic.c. A site is one place in the source. */
#define kernel

ulong note_access(ulong address, uint bytes, uint site, uint is_local);

#define GLOBAL_ADDRESS(address, bytes, alignment) note_access(address, bytes, __COUNTER__, 0)
#define LOCAL_ADDRESS(address, bytes) note_access((ulong)(address), bytes, __COUNTER__, 1)
