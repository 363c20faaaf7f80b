/* Makes a program's value one number of any size. Only a complex128 reaches the second half. Bits
 * beyond a number's size mean nothing. */
#ifdef RST_WITH_F64
#define COMPUTE_KERNEL compute_float64
#else
#define COMPUTE_KERNEL compute64
#endif
#define LANES 1
#define LANE_BITS 64
#define FOR_LANE(name) name##64
typedef ulong lane_t;
typedef long signed_lane_t;
typedef ulong2 value_t;
#define FOR_EACH_LANE(STATEMENT, argument) STATEMENT(x, argument)
