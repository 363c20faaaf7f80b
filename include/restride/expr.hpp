/* Expressions with C++ operators. Header-only C++17, over <restride.h>.
 *
 *     restride::graph graph;
 *     restride::expr x = graph.input<uint8_t>("x", {480, 640, 3});
 *     restride::expr y = (x.cast<float>() / 255 - 0.5).permute({2, 0, 1});
 *
 * Operands broadcast and promote as in NumPy 2, and a C++ number is weak, as Python's is. A step
 * that fails gives an expression that carries the error, which planning then reports. */
#ifndef RESTRIDE_EXPR_HPP
#define RESTRIDE_EXPR_HPP

#include <restride.h>

#include <complex>
#include <memory>
#include <type_traits>
#include <vector>

namespace restride {

/* The dtype of a C++ type, or 0. */
template <typename T>
inline constexpr rst_dtype dtype_of = std::is_same_v<T, bool> ? RST_BOOL
                                      : std::is_floating_point_v<T>
                                          ? RST_DTYPE(RST_KIND_FLOAT, sizeof(T))
                                      : std::is_unsigned_v<T> ? RST_DTYPE(RST_KIND_UINT, sizeof(T))
                                      : std::is_integral_v<T> ? RST_DTYPE(RST_KIND_INT, sizeof(T))
                                                              : 0;
template <typename T>
inline constexpr rst_dtype dtype_of<std::complex<T>> = RST_DTYPE(RST_KIND_COMPLEX, 2 * sizeof(T));

/* An expression, which keeps its graph alive. */
class expr {
  public:
    /* For C calls, such as x.with(rst_flip(x.get(), 0, nullptr)). */
    rst_expr *get() const noexcept {
        return node_;
    }
    expr with(rst_expr *node) const {
        return expr(graph_, node);
    }

    template <typename T> expr cast() const {
        return with(rst_cast(node_, dtype_of<T>));
    }

    /* No axes: reversed. */
    expr permute(const std::vector<int> &axes = {}) const {
        return with(axes.empty() ? rst_permute(node_, rst_expr_rank(node_), nullptr)
                                 : rst_permute(node_, static_cast<int>(axes.size()), axes.data()));
    }

    /* An expression as it is, or a number as a weak constant of this one's graph. */
    rst_expr *operand(const expr &other) const {
        return other.node_;
    }
    template <typename T> rst_expr *operand(const std::complex<T> &number) const {
        return weak(std::complex<double>(number));
    }
    template <typename T> rst_expr *operand(const T &number) const {
        if constexpr (std::is_same_v<T, bool>)
            return weak(number);
        else if constexpr (std::is_integral_v<T>)
            return number > 0 && static_cast<uint64_t>(number) > INT64_MAX
                       ? weak(static_cast<uint64_t>(number))
                       : weak(static_cast<int64_t>(number));
        else
            return weak(static_cast<double>(number));
    }

  private:
    friend class graph;
    expr(std::shared_ptr<rst_graph> graph, rst_expr *node)
        : graph_(std::move(graph)), node_(node) {}

    template <typename T> rst_expr *weak(const T &number) const {
        return rst_weak(rst_constant(graph_.get(), dtype_of<T>, 0, nullptr, &number));
    }

    std::shared_ptr<rst_graph> graph_;
    rst_expr *node_;
};

/* Copies share one graph, which is for one thread at a time. */
class graph {
  public:
    rst_graph *get() const noexcept {
        return handle_.get();
    }

    /* Strides are in bytes. None means dense, and no shape means a scalar. */
    template <typename T>
    expr input(const char *name, const std::vector<int64_t> &shape = {},
               const int64_t *strides = nullptr) const {
        return expr(handle_, rst_input(get(), name, dtype_of<T>, static_cast<int>(shape.size()),
                                       shape.data(), strides));
    }

    /* A scalar that has its own dtype, unlike a bare number. */
    template <typename T> expr constant(const T &value) const {
        return expr(handle_, rst_constant(get(), dtype_of<T>, 0, nullptr, &value));
    }

    expr parse(const char *text) const {
        return expr(handle_, rst_parse(get(), text));
    }

  private:
    std::shared_ptr<rst_graph> handle_{rst_graph_new(), rst_graph_free};
};

namespace detail {

/* Two operands, of which one is an expression and the other may be a number. */
template <typename A, typename B>
using if_operands =
    std::enable_if_t<(std::is_same_v<A, expr> && (std::is_same_v<B, expr> || dtype_of<B> != 0)) ||
                         (std::is_same_v<B, expr> && dtype_of<A> != 0),
                     expr>;

template <typename A, typename B> expr binary(rst_binary_op op, const A &a, const B &b) {
    if constexpr (std::is_same_v<A, expr>)
        return a.with(rst_binary(op, a.get(), a.operand(b)));
    else
        return b.with(rst_binary(op, b.operand(a), b.get()));
}

} // namespace detail

#define RESTRIDE_UNARY(name, op)                                                                   \
    inline expr name(const expr &x) {                                                              \
        return x.with(rst_unary(RST_UNARY_##op, x.get()));                                         \
    }
#define RESTRIDE_BINARY(name, op)                                                                  \
    template <typename A, typename B> detail::if_operands<A, B> name(const A &a, const B &b) {     \
        return detail::binary(RST_BINARY_##op, a, b);                                              \
    }

RESTRIDE_UNARY(operator-, NEGATE)
RESTRIDE_UNARY(operator~, INVERT)
RESTRIDE_UNARY(abs, ABS)
RESTRIDE_UNARY(conj, CONJ)
RESTRIDE_UNARY(rint, RINT)
RESTRIDE_UNARY(floor, FLOOR)
RESTRIDE_UNARY(ceil, CEIL)

/* Division and the remainder are NumPy's: `/` of integers gives float64, and `%` has the sign of
 * the divisor. */
RESTRIDE_BINARY(operator+, ADD)
RESTRIDE_BINARY(operator-, SUBTRACT)
RESTRIDE_BINARY(operator*, MULTIPLY)
RESTRIDE_BINARY(operator/, DIVIDE)
RESTRIDE_BINARY(floor_divide, FLOOR_DIVIDE)
RESTRIDE_BINARY(operator%, REMAINDER)
RESTRIDE_BINARY(operator&, AND)
RESTRIDE_BINARY(operator|, OR)
RESTRIDE_BINARY(operator^, XOR)
RESTRIDE_BINARY(operator<<, SHIFT_LEFT)
RESTRIDE_BINARY(operator>>, SHIFT_RIGHT)
RESTRIDE_BINARY(operator<, LESS)
RESTRIDE_BINARY(operator<=, LESS_EQUAL)
RESTRIDE_BINARY(operator>, GREATER)
RESTRIDE_BINARY(operator>=, GREATER_EQUAL)
RESTRIDE_BINARY(operator==, EQUAL)
RESTRIDE_BINARY(operator!=, NOT_EQUAL)
RESTRIDE_BINARY(minimum, MINIMUM)
RESTRIDE_BINARY(maximum, MAXIMUM)

#undef RESTRIDE_UNARY
#undef RESTRIDE_BINARY

template <typename A, typename B> expr where(const expr &condition, const A &a, const B &b) {
    return condition.with(rst_where(condition.get(), condition.operand(a), condition.operand(b)));
}

template <typename A, typename B> expr clip(const expr &x, const A &low, const B &high) {
    return minimum(maximum(x, low), high);
}

} // namespace restride

#endif
