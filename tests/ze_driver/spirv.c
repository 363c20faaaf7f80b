/* One pass over SPIR-V, which declares everything before use. Numbers are the specification's. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

enum { MAGIC = 0x07230203, HEADER_WORDS = 5, BOUND_WORD = 3, MOST_IDS = 1 << 22 };
enum {
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_CONSTANT = 43,
    OP_FUNCTION = 54,
    OP_FUNCTION_PARAMETER = 55,
    OP_DECORATE = 71
};
enum { CAPABILITY_FLOAT64 = 10, CAPABILITY_INT64_ATOMICS = 12 };
enum { STORAGE_WORKGROUP = 4, STORAGE_FUNCTION = 7 };
enum { MODE_LOCAL_SIZE = 17, DECORATION_PACKED = 10 };

/* What is known of an id: a type's layout, or a constant's value. */
struct id {
    size_t size, alignment;
    uint32_t value;
    bool packed;
    struct spirv_parameter as_parameter;
};

struct reader {
    struct spirv_module *module;
    struct id *ids;
    uint32_t bound;
    struct spirv_kernel *kernel; /* whose parameters come next */
    const uint32_t *instruction;
    uint32_t length;
};

/* Missing operands and ids out of range read as 0, which is never a valid id. */
static uint32_t operand(const struct reader *reader, uint32_t index) {
    return index < reader->length ? reader->instruction[index] : 0;
}

static struct id *id_at(const struct reader *reader, uint32_t index) {
    uint32_t id = operand(reader, index);
    return &reader->ids[id < reader->bound ? id : 0];
}

static struct spirv_kernel *kernel_at(const struct reader *reader, uint32_t index) {
    for (uint32_t i = 0; i < reader->module->kernel_count; i++)
        if (reader->module->kernels[i].id == operand(reader, index))
            return &reader->module->kernels[i];
    return NULL;
}

static void *with_one_more(void *array, uint32_t count, size_t size) {
    void *longer = allocate((count + 1) * size);
    if (array)
        memcpy(longer, array, count * size);
    free(array);
    return longer;
}

static void define_type(const struct reader *reader, size_t size, size_t alignment) {
    struct id *type = id_at(reader, 1);
    type->size = size;
    type->alignment = alignment;
    type->as_parameter = (struct spirv_parameter){PARAMETER_VALUE, size};
}

static void define_struct(const struct reader *reader) {
    size_t size = 0;
    size_t alignment = 1;
    for (uint32_t i = 2; i < reader->length; i++) {
        const struct id *member = id_at(reader, i);
        size_t step = id_at(reader, 1)->packed || !member->alignment ? 1 : member->alignment;
        size = (size + step - 1) / step * step + member->size;
        alignment = step > alignment ? step : alignment;
    }
    define_type(reader, (size + alignment - 1) / alignment * alignment, alignment);
}

/* A struct passed by value appears as a pointer to function storage. */
static void define_pointer(const struct reader *reader) {
    define_type(reader, sizeof(void *), sizeof(void *));
    struct spirv_parameter *parameter = &id_at(reader, 1)->as_parameter;
    if (operand(reader, 2) == STORAGE_WORKGROUP)
        *parameter = (struct spirv_parameter){PARAMETER_LOCAL, 0};
    else if (operand(reader, 2) == STORAGE_FUNCTION)
        parameter->size = id_at(reader, 3)->size;
    else
        parameter->kind = PARAMETER_POINTER;
}

static void read_type(const struct reader *reader, uint32_t opcode) {
    const struct id *element = id_at(reader, 2);
    if (opcode == OP_TYPE_INT || opcode == OP_TYPE_FLOAT) {
        define_type(reader, operand(reader, 2) / 8, operand(reader, 2) / 8);
    } else if (opcode == OP_TYPE_VECTOR) {
        size_t size = element->size * (operand(reader, 3) == 3 ? 4 : operand(reader, 3));
        define_type(reader, size, size);
    } else if (opcode == OP_TYPE_ARRAY) {
        define_type(reader, element->size * id_at(reader, 3)->value, element->alignment);
    } else if (opcode == OP_TYPE_STRUCT) {
        define_struct(reader);
    } else if (opcode == OP_TYPE_POINTER) {
        define_pointer(reader);
    }
}

static void add_kernel(const struct reader *reader) {
    struct spirv_module *module = reader->module;
    if (reader->length < 4 ||
        !memchr(&reader->instruction[3], 0, (reader->length - 3) * sizeof(uint32_t)))
        return;
    module->kernels = with_one_more(module->kernels, module->kernel_count, sizeof *module->kernels);
    module->kernels[module->kernel_count++] = (struct spirv_kernel){
        .name = (const char *)&reader->instruction[3], .id = operand(reader, 2)};
}

static void add_parameter(struct spirv_kernel *kernel, struct spirv_parameter parameter) {
    kernel->parameters =
        with_one_more(kernel->parameters, kernel->parameter_count, sizeof parameter);
    kernel->parameters[kernel->parameter_count++] = parameter;
}

static void read_instruction(struct reader *reader, uint32_t opcode) {
    switch (opcode) {
    case OP_CAPABILITY:
        reader->module->needs_fp64 |= operand(reader, 1) == CAPABILITY_FLOAT64;
        reader->module->needs_int64_atomics |= operand(reader, 1) == CAPABILITY_INT64_ATOMICS;
        break;
    case OP_ENTRY_POINT:
        reader->kernel = NULL;
        add_kernel(reader);
        break;
    case OP_EXECUTION_MODE:
        if (operand(reader, 2) == MODE_LOCAL_SIZE && kernel_at(reader, 1))
            for (uint32_t axis = 0; axis < 3; axis++)
                kernel_at(reader, 1)->required_group_size[axis] = operand(reader, 3 + axis);
        break;
    case OP_DECORATE:
        id_at(reader, 1)->packed |= operand(reader, 2) == DECORATION_PACKED;
        break;
    case OP_CONSTANT:
        id_at(reader, 2)->value = operand(reader, 3);
        break;
    case OP_FUNCTION:
        reader->kernel = kernel_at(reader, 2);
        break;
    case OP_FUNCTION_PARAMETER:
        if (reader->kernel)
            add_parameter(reader->kernel, id_at(reader, 1)->as_parameter);
        break;
    default:
        read_type(reader, opcode);
    }
}

bool read_spirv(struct spirv_module *module, const uint32_t *words, size_t size) {
    *module = (struct spirv_module){0};
    size_t count = size / sizeof *words;
    if (size % sizeof *words || count < HEADER_WORDS || words[0] != MAGIC ||
        words[BOUND_WORD] > MOST_IDS)
        return false;
    struct reader reader = {.module = module, .bound = words[BOUND_WORD]};
    reader.ids = allocate((reader.bound + 1) * sizeof *reader.ids);
    size_t at = HEADER_WORDS;
    for (; at < count; at += reader.length) {
        reader.instruction = &words[at];
        reader.length = words[at] >> 16;
        if (reader.length == 0 || reader.length > count - at)
            break;
        read_instruction(&reader, words[at] & 0xffff);
    }
    free(reader.ids);
    return at == count;
}

void free_spirv(struct spirv_module *module) {
    for (uint32_t i = 0; i < module->kernel_count; i++)
        free(module->kernels[i].parameters);
    free(module->kernels);
}
