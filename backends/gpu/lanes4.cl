/* Makes a program's value four numbers of up to 4 bytes. Bits beyond a number's size mean nothing.
 */
#define COMPUTE_KERNEL compute32
#define LANES 4
#define LANE_BITS 32
#define FOR_LANE(name) name##32
typedef uint lane_t;
typedef int signed_lane_t;
typedef uint4 value_t;
#define FOR_EACH_LANE(STATEMENT, argument)                                                         \
    STATEMENT(x, argument) STATEMENT(y, argument) STATEMENT(z, argument) STATEMENT(w, argument)
