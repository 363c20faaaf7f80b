/* Decides how much arithmetic goes into one program, and which values get a temporary instead.
 *
 * A computed node is walked through anew for each use, and its program has fixed limits. So each
 * node's cost is added up from its sources', oldest first, and the dearest source is stored
 * whenever the sum is too much. */
#include "plan/planner.h"

enum {
    /* An assignment that combines adds a load, an instruction, an exchange, and swaps of bytes. */
    MOST_INSTRUCTIONS = RST_PARAMS_MAX_INSTRUCTIONS - 6,
    MOST_OPERANDS = RST_PARAMS_MAX_OPERANDS - 1,
    /* With what compose.c adds below a computation, this keeps a map within its registers. A join
     * counts as several terms, which bounds the depth of recursion too. */
    MOST_TERMS = 192,
    JOIN_TERMS = 3,
    /* A larger map is stored if it has several uses, so that maps cannot grow exponentially. */
    MOST_REPEATED_STAGES = 64
};

typedef struct fuser {
    rsti_planner *planner;
    rsti_fusion *fusions;
    const rst_expr *node;
    rst_expr *const *sources;
    size_t count;
} fuser;

static int larger(int a, int b) {
    return a > b ? a : b;
}

static bool is_computed(const fuser *f, const rst_expr *node) {
    return f->planner->facts[node->id].computed;
}

static void set_plain(rsti_fusion *fusion) {
    *fusion = (rsti_fusion){1, 1, 1, 0, 1, fusion->uses, fusion->waits};
}

static void store(const fuser *f, const rst_expr *node) {
    rsti_planner *planner = f->planner;
    if (f->fusions[node->id].waits)
        planner->wanted |= RSTI_STORE_ASSIGNMENTS;
    else
        planner->facts[node->id].place = rsti_store(planner, node);
    planner->facts[node->id].computed = false;
    set_plain(&f->fusions[node->id]);
}

static int terms_of(const rst_expr *node) {
    int terms = 0;
    if (node->kind == RSTI_NODE_JOIN)
        return JOIN_TERMS;
    for (int a = 0; node->operand && a < node->operand->rank; a++)
        if (node->operand->shape[a] > 1)
            terms += node->kind == RSTI_NODE_REMAP ? node->rules[a].fold != RST_FOLD_NONE : 2;
    return terms;
}

/* The stack that an instruction needs, in the order that emit_compute.c gives its operands: the
 * deepest first, but a choice's condition no later than second. */
static int depth_of(const fuser *f) {
    int depths[3] = {0};
    for (size_t k = 0; k < f->count; k++)
        depths[k] = f->fusions[f->sources[k]->id].depth;
    int deeper = larger(depths[1], depths[2]), last = depths[1] + depths[2] - deeper;
    int pair = depths[0] == deeper ? deeper + 1 : larger(depths[0], deeper);
    return last ? larger(pair, last + 2) : pair;
}

static rsti_fusion add_up(const fuser *f) {
    const rst_expr *node = f->node;
    rsti_fusion sum = {.stages = 1, .uses = f->fusions[node->id].uses};
    bool is_instruction = node->kind == RSTI_NODE_COMPUTE || node->kind == RSTI_NODE_PART;
    for (size_t k = 0; k < f->count; k++) {
        const rsti_fusion *source = &f->fusions[f->sources[k]->id];
        sum.instructions = is_instruction ? sum.instructions + source->instructions + 1
                                          : larger(sum.instructions, source->instructions);
        sum.operands = is_instruction ? sum.operands + source->operands
                                      : larger(sum.operands, source->operands);
        sum.depth = larger(sum.depth, source->depth);
        sum.terms = larger(sum.terms, source->terms);
        sum.stages += source->stages;
        sum.waits |= source->waits;
    }
    sum.stages -= !is_instruction && f->count == 1;
    sum.depth = is_instruction ? depth_of(f) : sum.depth;
    sum.terms += is_instruction ? 0 : terms_of(node);
    return sum;
}

static bool fits(const rsti_fusion *fusion) {
    return fusion->instructions <= MOST_INSTRUCTIONS && fusion->operands <= MOST_OPERANDS &&
           fusion->depth <= RST_PARAMS_MAX_DEPTH && fusion->terms <= MOST_TERMS;
}

/* Whether a node takes its sources only from memory. */
static bool needs_memory(const fuser *f) {
    const rst_expr *node = f->node;
    if (node->kind == RSTI_NODE_PART)
        return rsti_part_instruction(node) == RST_DO_COUNT;
    bool chooses =
        node->kind == RSTI_NODE_JOIN || (node->kind == RSTI_NODE_GATHER && node->gather.fill);
    return chooses && f->planner->cautions & RSTI_STORE_PARTS;
}

static void store_sources(const fuser *f) {
    for (size_t k = 0; k < f->count; k++) {
        const rst_expr *source = f->sources[k];
        const rsti_fusion *fusion = &f->fusions[source->id];
        if (is_computed(f, source) &&
            (needs_memory(f) || fusion->terms + terms_of(f->node) > MOST_TERMS))
            store(f, source);
    }
    /* Only an instruction can still be too much, and it fits once all its operands are stored. */
    for (rsti_fusion sum; sum = add_up(f), !fits(&sum) && rsti_goes_on(f->planner);) {
        const rst_expr *dearest = f->sources[0];
        for (size_t k = 1; k < f->count; k++)
            if (f->fusions[f->sources[k]->id].instructions > f->fusions[dearest->id].instructions)
                dearest = f->sources[k];
        store(f, dearest);
    }
}

/* Whether each step of `variable` leads to the next element in memory, wherever a map ends. */
static bool is_contiguous(const rsti_stage *stage, const rsti_term *variable) {
    for (int k = 0; k < stage->form.count; k++) {
        const rsti_term *term = stage->form.addends[k].term;
        if (term == variable ? stage->action != RSTI_BUFFER
                             : term->kind != RSTI_VARIABLE && term->variables & variable->variables)
            return false;
    }
    for (size_t k = 0; k < stage->n_parts; k++)
        if (!is_contiguous(stage->parts[k].stage, variable))
            return false;
    return stage->action == RSTI_PARTS ||
           (stage->action == RSTI_BUFFER && rsti_weight_of(&stage->form, variable) == stage->bytes);
}

static bool can_merge(const fuser *f) {
    const rst_expr *operand = f->node->operand;
    if (is_computed(f, operand) || f->fusions[operand->id].waits)
        return false;
    rsti_piece piece;
    rsti_form at[RST_MAX_RANK];
    rsti_piece_reading(f->planner, operand, &piece, at);
    return rsti_goes_on(f->planner) &&
           is_contiguous(piece.src.stage, piece.variables[piece.rank - 1]);
}

void rsti_fuse(rsti_planner *planner, rsti_fusion *fusions, const rst_expr *node) {
    fuser f = {.planner = planner, .fusions = fusions, .node = node};
    rsti_node_facts *facts = &planner->facts[node->id];
    rsti_fusion *fusion = &fusions[node->id];
    set_plain(fusion);
    if (facts->place || node->kind == RSTI_NODE_ASSIGN) {
        fusion->waits = !facts->place;
        facts->computed = node->kind == RSTI_NODE_ARANGE;
        return;
    }
    f.count = rsti_sources(node, &f.sources);
    bool computes = node->kind == RSTI_NODE_COMPUTE;
    for (size_t k = 0; k < f.count; k++) {
        fusion->waits |= fusions[f.sources[k]->id].waits;
        computes |= is_computed(&f, f.sources[k]);
    }
    if (node->kind == RSTI_NODE_MERGE) {
        if (!can_merge(&f) && rsti_goes_on(planner))
            store(&f, node);
        return;
    }
    if (!computes)
        return;
    store_sources(&f);
    facts->computed = node->kind == RSTI_NODE_COMPUTE;
    for (size_t k = 0; k < f.count; k++)
        facts->computed |= is_computed(&f, f.sources[k]);
    if (facts->computed)
        *fusion = add_up(&f);
    if (fusion->uses > 1 && fusion->stages > MOST_REPEATED_STAGES && rsti_goes_on(planner))
        store(&f, node);
}
