/* restride: chains of tensor index operations, conversions and arithmetic in one pass over memory.
 *
 *     graph of expressions  ->  plan  ->  queue  ->  event
 *
 * Conventions of the whole API:
 * - Extents, strides and indices are int64_t. Strides are in bytes, and may be negative, zero
 *   (in sources) or unaligned. NULL strides mean dense, in row-major order.
 * - Meaning is NumPy's wherever NumPy has the operation. Negative axes count from the end.
 * - A struct that starts with `size` may grow. Zero it, set `size` to its sizeof, and fill in what
 *   you need: zero is every field's default. In an array of them, all have the same size.
 * - Arrays and strings are copied by the call that takes them. Only data buffers must outlive it.
 * - A function that fails returns a status other than RST_OK, and rst_last_error() has the cause.
 *   The library never prints unasked, exits or aborts.
 * - A graph is for one thread at a time. Every other handle may be shared between threads.
 * - Handles with a _release function are counted, and work in flight keeps what it uses alive.
 *   Releasing or freeing NULL does nothing. */
#ifndef RESTRIDE_H
#define RESTRIDE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RST_VERSION_MAJOR 0
#define RST_VERSION_MINOR 2
#define RST_VERSION_PATCH 0

/* The version of the library that is running, as "MAJOR.MINOR.PATCH". */
const char *rst_version(void);

#define RST_MAX_RANK 32

/* ---- Status ---- */

typedef enum rst_status {
    RST_OK = 0,
    RST_ERROR_VALUE = 1,       /* a bad argument, or shapes that do not agree */
    RST_ERROR_INDEX = 2,       /* an index outside its axis, or too many indices */
    RST_ERROR_AXIS = 3,        /* an axis that the array does not have */
    RST_ERROR_TYPE = 4,        /* a wrong dtype, or the wrong kind of argument */
    RST_ERROR_SYNTAX = 5,      /* text that is not in the language */
    RST_ERROR_LIMIT = 6,       /* arithmetic overflow, or a stated limit passed */
    RST_ERROR_MEMORY = 7,      /* out of host or device memory */
    RST_ERROR_NO_DEVICE = 8,   /* no device matches */
    RST_ERROR_UNSUPPORTED = 9, /* this device or backend cannot do it */
    RST_ERROR_DEVICE = 10,     /* a driver failed, or the device was lost */
    RST_ERROR_SYSTEM = 11,     /* the operating system or MPI refused something */
    RST_ERROR_DEPENDENCY = 12, /* work that this depended on failed */
    RST_ERROR_TASK = 13        /* a host task reported failure */
} rst_status;

/* A short fixed name, such as "index error". */
const char *rst_status_name(rst_status status);

/* The message of this thread's latest failed call, valid until its next call. Never NULL. */
const char *rst_last_error(void);

/* ---- Element types ---- */

typedef enum rst_kind {
    RST_KIND_OPAQUE = 1,  /* records and anything else: moved, never looked into */
    RST_KIND_BOOL = 2,    /* 1 byte */
    RST_KIND_INT = 3,     /* 1, 2, 4 or 8 bytes */
    RST_KIND_UINT = 4,    /* 1, 2, 4 or 8 bytes */
    RST_KIND_FLOAT = 5,   /* IEEE, 2, 4 or 8 bytes; or the size of the C compiler's long double */
    RST_KIND_BFLOAT = 6,  /* 2 bytes */
    RST_KIND_COMPLEX = 7, /* two floats, real part first */
    RST_KIND_BYTES = 8,   /* a zero-padded byte string */
    RST_KIND_UNICODE = 9, /* a zero-padded UTF-32 string */
    RST_KIND_TIME = 10,   /* an 8-byte count of some unit: a date or a duration */
    RST_KIND_FLOAT8_E4M3FN = 11, /* 1 byte; no infinity */
    RST_KIND_FLOAT8_E5M2 = 12    /* 1 byte */
} rst_kind;

/* A kind, a size in bytes from 1 to 2^31 - 1, a byte order and a tag. Equal types compare equal.
 * RST_SWAPPED marks the byte order opposite to the host's. A tag (0 to 65535) is the caller's: it
 * tells apart types that must not be mixed, such as two record layouts, and results keep it. */
typedef uint64_t rst_dtype;

#define RST_DTYPE(kind, size) ((uint64_t)(kind) << 32 | (uint64_t)(size))
#define RST_SWAPPED ((uint64_t)1 << 40)
#define RST_TAG(tag) ((uint64_t)(tag) << 48)
#define RST_DTYPE_KIND(dtype) ((rst_kind)((dtype) >> 32 & 0xff))
#define RST_DTYPE_SIZE(dtype) ((int64_t)((dtype)&0xffffffff))
#define RST_DTYPE_TAG(dtype) ((unsigned)((dtype) >> 48))

#define RST_BOOL RST_DTYPE(RST_KIND_BOOL, 1)
#define RST_I8 RST_DTYPE(RST_KIND_INT, 1)
#define RST_I16 RST_DTYPE(RST_KIND_INT, 2)
#define RST_I32 RST_DTYPE(RST_KIND_INT, 4)
#define RST_I64 RST_DTYPE(RST_KIND_INT, 8)
#define RST_U8 RST_DTYPE(RST_KIND_UINT, 1)
#define RST_U16 RST_DTYPE(RST_KIND_UINT, 2)
#define RST_U32 RST_DTYPE(RST_KIND_UINT, 4)
#define RST_U64 RST_DTYPE(RST_KIND_UINT, 8)
#define RST_F16 RST_DTYPE(RST_KIND_FLOAT, 2)
#define RST_F32 RST_DTYPE(RST_KIND_FLOAT, 4)
#define RST_F64 RST_DTYPE(RST_KIND_FLOAT, 8)
#define RST_BF16 RST_DTYPE(RST_KIND_BFLOAT, 2)
#define RST_F8_E4M3FN RST_DTYPE(RST_KIND_FLOAT8_E4M3FN, 1)
#define RST_F8_E5M2 RST_DTYPE(RST_KIND_FLOAT8_E5M2, 1)
#define RST_C64 RST_DTYPE(RST_KIND_COMPLEX, 8)
#define RST_C128 RST_DTYPE(RST_KIND_COMPLEX, 16)

/* NumPy's name for a dtype ("float32", "bfloat16", "S5", "V12"; ">i4" when swapped), and back. */
#define RST_DTYPE_NAME_SIZE 24
const char *rst_dtype_name(rst_dtype dtype, char name[RST_DTYPE_NAME_SIZE]);
rst_status rst_dtype_parse(const char *name, rst_dtype *dtype);

/* ---- Graphs ----
 *
 * A graph owns its expressions, which never change. A step that fails gives an expression that
 * carries the error, and so does every step built on it, so a chain needs one check: planning it,
 * or rst_expr_status(). A NULL graph or expression counts as one that ran out of memory. */

typedef struct rst_graph rst_graph;
typedef struct rst_expr rst_expr;

rst_graph *rst_graph_new(void);
void rst_graph_free(rst_graph *graph);

/* Declares an array whose data comes with each submit. `name` is for rst_parse() and messages. It
 * may be NULL, and is otherwise unique in the graph. */
rst_expr *rst_input(rst_graph *graph, const char *name, rst_dtype dtype, int rank,
                    const int64_t *shape, const int64_t *strides);

/* A constant array, copied from dense `data`: indices, a fill value, values to assign. */
rst_expr *rst_constant(rst_graph *graph, rst_dtype dtype, int rank, const int64_t *shape,
                       const void *data);

/* Makes `x` one of Python's numbers, which is weak: in arithmetic it takes the dtype of the array
 * that it meets, by NumPy's rule. `x` has rank 0, and is a constant of dtype bool, int64, uint64,
 * float64 or complex128, or an input of dtype bool, float64 or complex128. An integer is a constant
 * because it must be known to fit. Text may use a weak constant wherever it may use a number, and a
 * weak int64 constant of rank 1 wherever it may use a tuple of integers. An input itself becomes
 * weak, under its own name. Python's operators on weak operands give weak results. */
rst_expr *rst_weak(rst_expr *x);

/* Lets text refer to `expr` as `name`, like an input. Gives `expr` back. */
rst_expr *rst_define(rst_expr *expr, const char *name);
/* Lets text refer to a list of arrays as `name`, as in "concatenate(name, 1)". A tuple differs in
 * that "x[name]" takes an item for each axis. */
rst_status rst_define_list(rst_graph *graph, const char *name, size_t count, rst_expr *const *exprs,
                           int is_tuple);

/* One named part of a record: an element, or a dense array of them. */
typedef struct rst_member {
    const char *name;
    int64_t offset; /* in bytes */
    rst_dtype dtype;
    int rank;
    const int64_t *shape;
} rst_member;

/* Gives a dtype the caller's own name for it, which messages and explanations then use, and the
 * members that rst_select_member() and "x['name']" find in it. `name` may be NULL. The first
 * definition of a dtype stands. */
rst_status rst_define_dtype(rst_graph *graph, rst_dtype dtype, const char *name, size_t n_members,
                            const rst_member *members);

/* The expression that `text` says, over the graph's named inputs and definitions. */
rst_expr *rst_parse(rst_graph *graph, const char *text);

/* The same for text with any number of outputs (a tuple, or `split`). The graph owns the list. */
rst_status rst_parse_all(rst_graph *graph, const char *text, size_t *count,
                         rst_expr *const **exprs);

/* RST_OK, or the first error of the chain, whose message becomes rst_last_error(). */
rst_status rst_expr_status(const rst_expr *expr);

/* Known as soon as the expression is. One that carries an error has rank -1, no shape, dtype 0. */
int rst_expr_rank(const rst_expr *expr);
const int64_t *rst_expr_shape(const rst_expr *expr);
rst_dtype rst_expr_dtype(const rst_expr *expr);

/* Element (i, j, ...) of a view is `offset + i * strides[0] + j * strides[1] + ...` bytes from the
 * data pointer of `input`. */
typedef struct rst_view {
    size_t size;
    rst_expr *input; /* NULL when the expression is no strided view */
    int64_t offset;
    int64_t strides[RST_MAX_RANK];
} rst_view;

/* Finds whether `expr` is just a strided view of one input, which needs no copy at all. */
rst_status rst_expr_view(const rst_expr *expr, rst_view *view);

/* ---- Operations on strides ---- */

/* Python's None, for a slice's start, stop or step. */
#define RST_NONE INT64_MIN
/* NumPy's axis=None: the array is flattened first. */
#define RST_FLAT (-2147483647 - 1)

typedef enum rst_order { RST_ORDER_C = 0, RST_ORDER_F = 1 } rst_order;

rst_expr *rst_slice(rst_expr *x, int axis, int64_t start, int64_t stop, int64_t step);
/* One position of an axis, which goes. */
rst_expr *rst_index(rst_expr *x, int axis, int64_t index);
rst_expr *rst_new_axis(rst_expr *x, int axis);
/* NULL axes: all of length 1. */
rst_expr *rst_squeeze(rst_expr *x, int count, const int *axes);
/* NULL axes: reversed. */
rst_expr *rst_permute(rst_expr *x, int rank, const int *axes);
/* One extent may be -1. */
rst_expr *rst_reshape(rst_expr *x, int rank, const int64_t *shape);
rst_expr *rst_reshape_order(rst_expr *x, int rank, const int64_t *shape, rst_order order);
rst_expr *rst_broadcast(rst_expr *x, int rank, const int64_t *shape);
/* NULL axes: all. */
rst_expr *rst_flip(rst_expr *x, int count, const int *axes);
rst_expr *rst_rot90(rst_expr *x, int64_t turns, int axis1, int axis2);
rst_expr *rst_diagonal(rst_expr *x, int64_t offset, int axis1, int axis2);
/* NumPy's sliding_window_view. NULL axes: all. */
rst_expr *rst_windows(rst_expr *x, int count, const int64_t *lengths, const int *axes);
/* An einops pattern, as in its rearrange and repeat, with the lengths of `count` named axes. */
rst_expr *rst_rearrange(rst_expr *x, const char *pattern, int count, const char *const *names,
                        const int64_t *lengths);

/* NumPy's view of the dense array: the same bytes, read as `dtype`. Another size of element
 * changes the length of the last axis. */
rst_expr *rst_reinterpret(rst_expr *x, rst_dtype dtype);
/* One member of each record: see rst_define_dtype(). The member's own axes come last. */
rst_expr *rst_select_member(rst_expr *x, const char *name);
rst_expr *rst_real(rst_expr *x);
rst_expr *rst_imag(rst_expr *x);

/* ---- Shifts, repeats, pads and joins ---- */

typedef enum rst_pad_mode {
    RST_PAD_CONSTANT = 0,
    RST_PAD_EDGE = 1,
    RST_PAD_REFLECT = 2,
    RST_PAD_SYMMETRIC = 3,
    RST_PAD_WRAP = 4
} rst_pad_mode;

/* NULL axes: the flattened array rolls, and keeps its shape. */
rst_expr *rst_roll(rst_expr *x, int count, const int64_t *shifts, const int *axes);
/* NULL axes: all. */
rst_expr *rst_fftshift(rst_expr *x, int count, const int *axes);
rst_expr *rst_ifftshift(rst_expr *x, int count, const int *axes);
rst_expr *rst_tile(rst_expr *x, int count, const int64_t *repeats);
/* `count` is 1, or the length of the axis, which may be RST_FLAT. */
rst_expr *rst_repeat(rst_expr *x, int axis, int64_t count, const int64_t *repeats);
/* `before` and `after` have a width for each axis. Here and below, `fill` points to one element of
 * x's dtype, and NULL means zero bytes. */
rst_expr *rst_pad(rst_expr *x, const int64_t *before, const int64_t *after, rst_pad_mode mode,
                  const void *fill);
/* The parts have one dtype. The axis of rst_concatenate() may be RST_FLAT. */
rst_expr *rst_concatenate(size_t count, rst_expr *const *parts, int axis);
rst_expr *rst_stack(size_t count, rst_expr *const *parts, int axis);
/* Writes `count` parts: cut at `count - 1` positions, or of equal length when `cuts` is NULL. */
rst_status rst_split(rst_expr *x, int axis, size_t count, const int64_t *cuts, rst_expr **parts);

/* ---- Gathers ----
 *
 * Indices are expressions of any integer type. No index ever causes a wild access. */

/* Where index i lands on an axis of length n. */
typedef enum rst_mode {
    RST_MODE_RAISE = 0, /* -n..n-1, or an error that names the first bad index before data moves */
    RST_MODE_WRAP = 1,  /* i mod n */
    RST_MODE_CLIP = 2,  /* the nearest of 0..n-1 */
    RST_MODE_FILL = 3,  /* outside 0..n-1: reads the fill value, and is dropped when written */
    RST_MODE_TRIM = 4   /* ArrayFire's: (-i - 1) mod n below 0, and n - 1 - i mod n from n up */
} rst_mode;

/* Gather in ONNX: the shape of `indices` replaces the axis, which may be RST_FLAT. */
rst_expr *rst_take(rst_expr *x, rst_expr *indices, int axis, rst_mode mode, const void *fill);
rst_expr *rst_take_along_axis(rst_expr *x, rst_expr *indices, int axis);
/* GatherND in ONNX: the last axis of `indices` holds coordinates. */
rst_expr *rst_gather_nd(rst_expr *x, rst_expr *indices, int batch_dims);

typedef enum rst_key_kind {
    RST_KEY_SLICE = 0,    /* start:stop:step */
    RST_KEY_INDEX = 1,    /* the integer `start` */
    RST_KEY_ARRAY = 2,    /* `indices` */
    RST_KEY_NEW_AXIS = 3, /* None; rst_subscript() only */
    RST_KEY_ELLIPSIS = 4, /* ... */
    RST_KEY_SEQUENCE = 5  /* `count` indices from `start`, `step` apart; rst_oindex() only */
} rst_key_kind;

/* One item between a subscript's brackets. */
typedef struct rst_key {
    rst_key_kind kind;
    int64_t start, stop, step, count;
    rst_expr *indices;
} rst_key;

/* NumPy's x[keys], basic and integer-array indexing alike. */
rst_expr *rst_subscript(rst_expr *x, int count, const rst_key *keys);
/* ArrayFire's indexing: each key picks along its own axis, and the rank is kept. Index arrays have
 * rank 0 or 1. The mode applies to every key but slices. */
rst_expr *rst_oindex(rst_expr *x, int count, const rst_key *keys, rst_mode mode, const void *fill);
/* The slice for ArrayFire's {begin, end, step}: `end` is included, negative positions count from
 * the end of the axis, and a step of 0 is af_span. */
rst_key rst_key_inclusive(int64_t begin, int64_t end, int64_t step);

/* ---- Assignments ---- */

/* Repeated positions are taken in the row-major order of the selection, rounding at each step. So
 * with RST_OP_SET the last wins. Minimum and maximum propagate NaN, and integers wrap. */
typedef enum rst_op {
    RST_OP_SET = 0,
    RST_OP_ADD = 1,
    RST_OP_MULTIPLY = 2,
    RST_OP_MIN = 3,
    RST_OP_MAX = 4
} rst_op;

/* What `x` is after `values`, broadcast, are written through `view`: any chain of reading
 * operations on `x`. What the view would have filled is dropped. To assign in place, give the
 * plan's output an `alias`. ScatterND in ONNX is an assignment through rst_gather_nd(). */
rst_expr *rst_assign(rst_expr *x, rst_expr *view, rst_expr *values, rst_op op);
/* ScatterElements in ONNX. Unlike in rst_take_along_axis(), the indices do not broadcast. */
rst_expr *rst_scatter_along_axis(rst_expr *x, rst_expr *indices, rst_expr *values, int axis,
                                 rst_op op);

/* ---- Conversions and arithmetic ----
 *
 * Operands broadcast and promote as in NumPy 2, and every backend gives the same bits:
 * - Each operation rounds once, to nearest even. Nothing is fused, and denormals are kept.
 * - A NaN that is computed may be any NaN. What is only moved or selected keeps its bits.
 * - Floats become integers by truncation, saturating, and NaN becomes 0. Integers wrap, and
 *   dividing one by 0 gives 0.
 * - Results are in the host's byte order, unless a cast asks for the other. */

typedef enum rst_unary_op {
    RST_UNARY_NEGATE = 0,
    RST_UNARY_INVERT = 1, /* ~ */
    RST_UNARY_ABS = 2,
    RST_UNARY_CONJ = 3,
    RST_UNARY_RINT = 4,
    RST_UNARY_ROUND = 5, /* as RST_UNARY_RINT, but integers keep their dtype */
    RST_UNARY_FLOOR = 6,
    RST_UNARY_CEIL = 7
} rst_unary_op;

typedef enum rst_binary_op {
    RST_BINARY_ADD = 0,
    RST_BINARY_SUBTRACT = 1,
    RST_BINARY_MULTIPLY = 2,
    RST_BINARY_DIVIDE = 3,       /* integers give float64; the divisor is not complex */
    RST_BINARY_FLOOR_DIVIDE = 4, /* of integers */
    RST_BINARY_REMAINDER = 5,    /* of integers, with the divisor's sign */
    RST_BINARY_AND = 6,
    RST_BINARY_OR = 7,
    RST_BINARY_XOR = 8,
    RST_BINARY_SHIFT_LEFT = 9,
    RST_BINARY_SHIFT_RIGHT = 10,
    RST_BINARY_LESS = 11,
    RST_BINARY_LESS_EQUAL = 12,
    RST_BINARY_GREATER = 13,
    RST_BINARY_GREATER_EQUAL = 14,
    RST_BINARY_EQUAL = 15,
    RST_BINARY_NOT_EQUAL = 16,
    RST_BINARY_MINIMUM = 17, /* a where a < b or a is NaN, and otherwise b */
    RST_BINARY_MAXIMUM = 18
} rst_binary_op;

/* NumPy's astype, among bool, the integers, and real and complex floats but long double. */
rst_expr *rst_cast(rst_expr *x, rst_dtype dtype);
rst_expr *rst_unary(rst_unary_op op, rst_expr *x);
rst_expr *rst_binary(rst_binary_op op, rst_expr *a, rst_expr *b);
rst_expr *rst_where(rst_expr *condition, rst_expr *a, rst_expr *b);
/* The int64 numbers start, start + step, and so on, short of `stop`. They take no memory. For an
 * array that is full of one value, broadcast a constant. */
rst_expr *rst_arange(rst_graph *graph, int64_t start, int64_t stop, int64_t step);

/* ---- Devices ----
 *
 * The library owns devices: they are never released, and one device is always one pointer. */

typedef struct rst_device rst_device;

typedef enum rst_device_type {
    RST_DEVICE_CPU = 0,
    RST_DEVICE_GPU = 1,
    RST_DEVICE_ACCELERATOR = 2
} rst_device_type;

enum {
    RST_ASPECT_FP64 = 1,          /* float64 arithmetic */
    RST_ASPECT_HOST_ACCESS = 2,   /* works on ordinary host memory without staging */
    RST_ASPECT_SPIRV = 4,         /* runs users' SPIR-V kernels */
    RST_ASPECT_OPENCL_C = 8,      /* runs users' OpenCL C kernels */
    RST_ASPECT_SHARED_MEMORY = 16 /* has RST_MEMORY_SHARED */
};

typedef struct rst_device_info {
    size_t size;
    const char *backend; /* "cpu", "level_zero", "opencl" */
    const char *name;
    const char *vendor;
    const char *driver;
    const char *isa; /* the CPU backend's instruction set, such as "avx2"; otherwise "" */
    rst_device_type type;
    int index;          /* among its backend's devices, or its parent's sub-devices */
    rst_device *parent; /* NULL unless it is a sub-device */
    uint64_t aspects;
    int compute_units; /* threads, for the CPU backend */
    int max_group_size;
    uint64_t memory_bytes;
    uint64_t cache_bytes; /* of the last level */
} rst_device_info;

/* Strings and the struct live as long as the library. */
const rst_device_info *rst_device_get_info(const rst_device *device);

/* Sets `*count` to the number of devices that ONEAPI_DEVICE_SELECTOR leaves visible, and writes
 * the first `capacity` of them. Starts every driver. */
rst_status rst_device_list(size_t capacity, rst_device **devices, size_t *count);

/* The best device that `selector` allows: "cpu", "gpu", "level_zero:0", "level_zero:0.1", or
 * anything that ONEAPI_DEVICE_SELECTOR takes. NULL or "" means RESTRIDE_DEVICE, or else a Level
 * Zero GPU, another GPU, the CPU. Among equals, the launcher's local rank chooses. "cpu" is
 * restride's own backend, and starts no GPU driver. */
rst_status rst_device_select(const char *selector, rst_device **device);

/* The device with the highest score, as in SYCL. A negative score rules a device out. */
rst_status rst_device_select_by(int (*score)(const rst_device *device, void *user), void *user,
                                rst_device **device);

typedef struct rst_plugin_info {
    size_t size;
    const char *name;
    const char *path;    /* "" if it is built in, or was not found */
    const char *skipped; /* why it gives no device; NULL if it gives some */
} rst_plugin_info;

typedef struct rst_setting_info {
    size_t size;
    const char *name; /* an environment variable */
    const char *help;
} rst_setting_info;

/* The plugins that were looked for, and the variables that are read. NULL past the last. */
const rst_plugin_info *rst_plugin_get_info(size_t index);
const rst_setting_info *rst_setting_get_info(size_t index);

/* Limits the CPU threads of every later run, of plans already made too. 0 lifts the limit. */
rst_status rst_set_num_threads(int threads);
/* The CPU threads that a large run would use now; 0, with rst_last_error(), if the CPU backend
 * cannot start. */
int rst_get_num_threads(void);

/* ---- Contexts and queues ---- */

/* Devices of one backend that share memory, plans and kernels. Wherever a function takes a context
 * and a device, a NULL context is that device's default one. */
typedef struct rst_context rst_context;
typedef struct rst_queue rst_queue;
typedef struct rst_event rst_event;

rst_status rst_context_create(size_t count, rst_device *const *devices, rst_context **context);
rst_context *rst_context_retain(rst_context *context);
void rst_context_release(rst_context *context);

enum {
    RST_QUEUE_OUT_OF_ORDER = 1, /* only events order the work; by default it runs in order */
    RST_QUEUE_PROFILING = 2
};

/* Does `for (i = 0; i < count; i++) body(work, i);` on any threads, in any order, and returns when
 * all is done. */
typedef void (*rst_parallel_for)(void *user, size_t count, void (*body)(void *work, size_t i),
                                 void *work);

typedef struct rst_queue_options {
    size_t size;
    uint64_t flags;
    /* Gets each failure that nobody read from its event, during rst_queue_wait() or the last
     * rst_queue_release(). */
    void (*on_error)(void *user, rst_status status, const char *message);
    /* Replaces the CPU backend's own threads. */
    rst_parallel_for parallel_for;
    void *user; /* for both */
} rst_queue_options;

/* A NULL device is the context's first, or the default device. NULL options are the defaults. */
rst_status rst_queue_create(rst_context *context, rst_device *device,
                            const rst_queue_options *options, rst_queue **queue);
rst_queue *rst_queue_retain(rst_queue *queue);
/* The last release waits for the queue's work, unless it comes from that work itself. */
void rst_queue_release(rst_queue *queue);
/* Neither result is retained. */
rst_context *rst_queue_context(const rst_queue *queue);
rst_device *rst_queue_device(const rst_queue *queue);

/* Waits for all work submitted so far. Without an error handler, returns the first failure that
 * nobody read from its event. The queue stays usable. */
rst_status rst_queue_wait(rst_queue *queue);

/* ---- Events ----
 *
 * A function that puts work on a queue starts it after the events in `after`, which may belong to
 * any queue and backend. If `event` is not NULL, it gets an event to release. The function's own
 * status says only whether the work was accepted: a failure while it runs belongs to the event.
 * Dependants of a failed event fail with RST_ERROR_DEPENDENCY, but may have run. An in-order
 * queue's order alone passes no failure on. */

typedef enum rst_event_state {
    RST_EVENT_SUBMITTED = 0,
    RST_EVENT_RUNNING = 1,
    RST_EVENT_COMPLETE = 2
} rst_event_state;

typedef struct rst_event_times {
    size_t size;
    uint64_t submit_ns, start_ns, end_ns; /* on one clock, whose origin is arbitrary */
} rst_event_times;

/* Waits, and returns the work's own status. Its message becomes rst_last_error(). */
rst_status rst_event_wait(rst_event *event);
rst_event_state rst_event_get_state(rst_event *event);
/* Waits. The queue needs RST_QUEUE_PROFILING. */
rst_status rst_event_get_times(rst_event *event, rst_event_times *times);
rst_event *rst_event_retain(rst_event *event);
void rst_event_release(rst_event *event);

/* ---- Memory ---- */

typedef enum rst_memory {
    RST_MEMORY_PLAIN = 0,  /* not from this context: malloc, the stack, a mapped file */
    RST_MEMORY_HOST = 1,   /* on the host, and the context's devices reach it */
    RST_MEMORY_DEVICE = 2, /* the host must not touch it */
    RST_MEMORY_SHARED = 3  /* moves to whoever uses it */
} rst_memory;

typedef struct rst_pointer_info {
    size_t size;
    rst_memory kind;
    rst_device *device; /* NULL for plain and host memory */
    void *base;         /* the allocation, or NULL and 0 where it is not known */
    size_t bytes;
} rst_pointer_info;

/* Memory of the queue's context and device, aligned to 64 bytes or more. Free it in the same
 * context, when no work uses it any more. */
rst_status rst_malloc(rst_queue *queue, rst_memory kind, size_t bytes, void **pointer);
rst_status rst_free(rst_queue *queue, void *pointer);
rst_status rst_pointer_get_info(rst_context *context, const void *pointer, rst_pointer_info *info);

/* Copies between any two kinds of memory. The ranges must not overlap. */
rst_status rst_memcpy(rst_queue *queue, void *to, const void *from, size_t bytes, size_t n_after,
                      rst_event *const *after, rst_event **event);
/* Writes `count` copies of a pattern of any size. */
rst_status rst_fill(rst_queue *queue, void *to, const void *pattern, size_t pattern_bytes,
                    size_t count, size_t n_after, rst_event *const *after, rst_event **event);

/* ---- Plans ----
 *
 * A plan is immutable, holds no data pointers and outlives its graph. It runs any number of times,
 * on any queue of its context and device. Planning never touches an array or waits on a device. */

typedef struct rst_plan rst_plan;

typedef struct rst_output {
    rst_expr *expr;
    rst_dtype dtype;        /* 0, or the expression's: nothing is converted */
    const int64_t *strides; /* NULL: the alias's, or dense. Elements must not overlap. */
    rst_expr *alias;        /* the input whose buffer this is: same shape, dtype and strides */
    const void *reserved;   /* NULL */
} rst_output;

enum {
    /* No assignment through index arrays selects a position twice. If one does, that element is
     * unspecified. */
    RST_PLAN_UNIQUE_INDICES = 1,
    /* Skips the check of RST_MODE_RAISE. A bad index then lands somewhere on its axis. */
    RST_PLAN_VALID_INDICES = 2,
    /* No output overlaps another buffer, but for its alias. Skips that test at each submit. */
    RST_PLAN_NO_OVERLAP = 4,
    /* Turns the simplifier off, to tell its faults from a kernel's. Slow. */
    RST_PLAN_NO_SIMPLIFY = 8,
    /* A combining assignment of floats may take repeated positions in any order. That is faster on
     * a GPU, but the rounding may then differ from run to run. */
    RST_PLAN_ANY_ORDER = 16,
    /* Takes one pass wherever a map can, even if two through a temporary would be faster. */
    RST_PLAN_ONE_PASS = 32
};

typedef struct rst_plan_options {
    size_t size;
    uint64_t flags;
    int threads; /* the most CPU threads to use; 0 for all that the process may */
    /* The most bytes of temporaries and workspace that a run may take; 0 for no limit. A job that
     * cannot keep to it is refused with RST_ERROR_LIMIT before anything is written. */
    uint64_t workspace_budget;
} rst_plan_options;

/* Plans `count` outputs of one graph. With neither context nor device, the plan is for no device:
 * it can be explained and read, but not submitted. */
rst_status rst_plan_create(rst_context *context, rst_device *device, size_t count,
                           const rst_output *outputs, const rst_plan_options *options,
                           rst_plan **plan);
rst_plan *rst_plan_retain(rst_plan *plan);
void rst_plan_release(rst_plan *plan);

typedef struct rst_plan_info {
    size_t size;
    size_t inputs; /* all that the graph had declared */
    size_t outputs;
    size_t boxes;             /* general and computed records included */
    uint64_t temporary_bytes; /* intermediate arrays, which share space once they are dead */
    uint64_t workspace_bytes; /* other scratch memory that each submit leases from its queue */
    const void *params;       /* what the backend gets: see <restride/params.h> */
    size_t params_bytes;
    /* How many times the device writes the bytes that the outputs need, rounded: 1 unless elements
     * go through temporaries or workspace, and 0 if there is nothing to do. */
    size_t passes;
} rst_plan_info;

/* Valid as long as the plan. */
const rst_plan_info *rst_plan_get_info(const rst_plan *plan);

typedef enum rst_format { RST_FORMAT_TEXT = 0, RST_FORMAT_JSON = 1 } rst_format;

/* The simplified maps, the boxes and the kernel for each. Free the text with free(). */
rst_status rst_plan_explain(const rst_plan *plan, rst_format format, char **text);

/* `data` is the element whose indices are all 0. Where `bytes` is not 0, the caller owns `bytes`
 * bytes from `base` (or from `data`, if that is NULL), and a layout that leaves them is refused. */
typedef struct rst_buffer {
    void *data;
    size_t bytes;
    const void *base;
} rst_buffer;

/* The plan that a submit with these buffers would run, to release. It is `plan` itself unless an
 * output overlaps an input. Its info and its explanation say what that work in place takes. The
 * buffers are not touched. */
rst_status rst_plan_for_buffers(rst_plan *plan, size_t n_buffers, const rst_buffer *buffers,
                                rst_plan **actual);

typedef struct rst_arguments {
    size_t size;
    /* The inputs in the order they were declared, then the outputs. The data of an input that is
     * not read, of an empty array, and of an output with an alias may be NULL. */
    size_t n_buffers;
    const rst_buffer *buffers;
    size_t n_after;
    rst_event *const *after;
} rst_arguments;

/* Runs a plan. If an output overlaps an input, the result is as if all had been read first. A GPU
 * queue stages plain host memory. Small jobs on an idle CPU queue are done when this returns. */
rst_status rst_submit(rst_queue *queue, rst_plan *plan, const rst_arguments *arguments,
                      rst_event **event);

/* Submits, waits, and returns the work's own status. On a CPU queue the calling thread does a share
 * of the work, so this is the quickest way to a result. */
rst_status rst_run(rst_queue *queue, rst_plan *plan, const rst_arguments *arguments);

/* ---- Other work on a queue ---- */

/* Calls `task` on a host thread. Any result but 0 fails the event with RST_ERROR_TASK. */
rst_status rst_host_task(rst_queue *queue, int (*task)(void *user), void *user, size_t n_after,
                         rst_event *const *after, rst_event **event);

/* Completes after the events and all earlier work on the queue. Later work waits for it. */
rst_status rst_barrier(rst_queue *queue, size_t n_after, rst_event *const *after,
                       rst_event **event);

/* ---- Users' own kernels ---- */

typedef struct rst_kernel rst_kernel;

/* Dimension 0 varies fastest, as in OpenCL and Level Zero. (In SYCL, the last does.) */
typedef struct rst_nd_range {
    int rank; /* 1 to 3 */
    size_t global[3];
    size_t local[3]; /* each divides its global size; all 0 leaves the choice to the backend */
} rst_nd_range;

/* The part of the range that one call of a host function covers. Unused dimensions are 0 to 1. */
typedef struct rst_block {
    size_t begin[3], end[3];
    size_t global[3];
} rst_block;

/* One kernel, in the forms that the caller has. Each device takes a form that it can run. */
typedef struct rst_kernel_source {
    size_t size;
    const char *name; /* the entry point in `spirv` and `opencl_c` */
    const void *spirv;
    size_t spirv_bytes;
    const char *opencl_c;
    void (*host)(void); /* really void f(const rst_block *block, ARGUMENTS...) */
} rst_kernel_source;

typedef enum rst_arg_kind {
    RST_ARG_I8 = 1,
    RST_ARG_U8 = 2,
    RST_ARG_I16 = 3,
    RST_ARG_U16 = 4,
    RST_ARG_I32 = 5,
    RST_ARG_U32 = 6,
    RST_ARG_I64 = 7,
    RST_ARG_U64 = 8,
    RST_ARG_F32 = 9,
    RST_ARG_F64 = 10,
    RST_ARG_POINTER = 11,
    RST_ARG_STRUCT = 12
} rst_arg_kind;

/* A member of a struct that is laid out by C's usual rules. */
typedef struct rst_field {
    rst_arg_kind kind;
    size_t length;   /* of an array member; otherwise 0 */
    size_t n_fields; /* RST_ARG_STRUCT only */
    const struct rst_field *fields;
} rst_field;

typedef struct rst_arg {
    rst_arg_kind kind;
    const void *value; /* the address of the argument, even if that is a pointer */
    size_t n_fields;   /* RST_ARG_STRUCT only */
    const rst_field *fields;
} rst_arg;

rst_status rst_kernel_create(rst_context *context, rst_device *device,
                             const rst_kernel_source *source, rst_kernel **kernel);
rst_kernel *rst_kernel_retain(rst_kernel *kernel);
void rst_kernel_release(rst_kernel *kernel);

/* Runs a kernel over a range. The arguments are copied before this returns. Pointers are not
 * staged: the device must be able to reach them. */
rst_status rst_launch(rst_queue *queue, rst_kernel *kernel, const rst_nd_range *range,
                      size_t n_args, const rst_arg *args, size_t n_after, rst_event *const *after,
                      rst_event **event);

/* ---- One call for a simple job ----
 *
 * Each plans, runs and waits. With a NULL queue it works where the data is: on the device whose
 * default context holds the memory, and otherwise on the CPU. A program's own device memory needs a
 * queue of its context: see <restride/native.h>. */

typedef struct rst_array {
    void *data;
    rst_dtype dtype;
    int rank;
    const int64_t *shape;
    const int64_t *strides;
} rst_array;

/* to = from, broadcast if need be. */
rst_status rst_copy(rst_queue *queue, const rst_array *to, const rst_array *from);
/* to = from.transpose(axes). NULL axes: reversed. */
rst_status rst_transpose(rst_queue *queue, const rst_array *to, const rst_array *from,
                         const int *axes);
enum { RST_AXPBY_CONJ = 1 }; /* takes the complex conjugate of `a` */
/* b = alpha * a.transpose(axes) + beta * b, in b's dtype. `alpha` and `beta` each point to one host
 * element of that dtype. Where beta is 0, `b` is not read. NULL axes: reversed. */
rst_status rst_axpby(rst_queue *queue, const void *alpha, const rst_array *a, const int *axes,
                     const void *beta, const rst_array *b, uint64_t flags);
/* outputs = text, over the named inputs. An output that is exactly an input becomes its alias. */
rst_status rst_evaluate(rst_queue *queue, const char *text, size_t n_inputs,
                        const char *const *names, const rst_array *inputs, size_t n_outputs,
                        const rst_array *outputs);

#ifdef __cplusplus
}
#endif

#endif
