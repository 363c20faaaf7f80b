! Expressions and assignments that have not met their arrays yet. Use them through `restride`.
!
! Each is a plain value: a list of steps in postfix order, which chain.h describes.
module restride_chains
    use, intrinsic :: iso_c_binding, only: c_int8_t, c_int16_t, c_int32_t, c_int64_t, c_float, &
        c_double
    implicit none
    private
    public :: rst_expr, rst_assignments, operator(//), words_of, reshape_to
    public :: rst_input, rst_section, rst_subscript, rst_pad, rst_join, rst_assign
    public :: transpose, cshift, eoshift, spread, reshape
    public :: operator(+), operator(-), operator(*), operator(/), operator(<), operator(<=)
    public :: operator(>), operator(>=), operator(==), operator(/=), operator(.not.)
    public :: operator(.and.), operator(.or.), rst_min, rst_max, rst_abs, rst_conjg, rst_aimag
    public :: rst_int, rst_real, rst_cmplx, rst_merge

    integer, parameter, public :: RST_PAD_CONSTANT = 0, RST_PAD_EDGE = 1, RST_PAD_REFLECT = 2, &
                                  RST_PAD_SYMMETRIC = 3, RST_PAD_WRAP = 4
    integer, parameter, public :: RST_OP_SET = 0, RST_OP_ADD = 1, RST_OP_MULTIPLY = 2, &
                                  RST_OP_MIN = 3, RST_OP_MAX = 4

    ! chain.c has the same codes, in the same order.
    enum, bind(c)
        enumerator :: STEP_ABSENT, STEP_INPUT, STEP_INTEGER, STEP_INTEGERS, STEP_ASSIGN, &
            STEP_UNDEFINED, STEP_SECTION, STEP_BOX, STEP_SUBSCRIPT, STEP_TRANSPOSE, STEP_CSHIFT, &
            STEP_EOSHIFT, STEP_SPREAD, STEP_RESHAPE, STEP_PAD, STEP_JOIN, STEP_APPEND, STEP_UNARY, &
            STEP_BINARY, STEP_CONVERT, STEP_MERGE
    end enum
    ! As rst_unary_op, rst_binary_op and rst_kind in restride.h. arithmetic.c adds IMAGINARY.
    integer, parameter :: NEGATE = 0, INVERT = 1, ABSOLUTE = 2, CONJ = 3, IMAGINARY = -1
    integer, parameter :: ADD = 0, SUBTRACT = 1, MULTIPLY = 2, DIVIDE = 3, BOTH = 6, EITHER = 7, &
        LESS = 11, LESS_EQUAL = 12, GREATER = 13, GREATER_EQUAL = 14, EQUAL = 15, NOT_EQUAL = 16, &
        MINIMUM = 17, MAXIMUM = 18
    integer, parameter :: KIND_INT = 3, KIND_FLOAT = 5, KIND_COMPLEX = 7
    integer, parameter :: word = c_int64_t
    integer, parameter :: none(0) = 0

    type rst_expr
        private
        integer(word), allocatable :: words(:)
    end type

    type rst_assignments
        private
        integer(word), allocatable :: words(:)
    end type

    interface operator(//)
        module procedure append, append_assignments
    end interface
    interface words_of
        module procedure operand, words_of_assignments
    end interface
    interface rst_section
        module procedure section_of_one, section_of_all
    end interface
    interface rst_subscript
        module procedure subscript_by_one, subscript_by_list, subscript_by_input
    end interface

    interface operator(+)
        module procedure plus
    end interface
    interface operator(-)
        module procedure minus, negative
    end interface
    interface operator(*)
        module procedure times
    end interface
    interface operator(/)
        module procedure over
    end interface
    interface operator(<)
        module procedure is_less
    end interface
    interface operator(<=)
        module procedure is_less_equal
    end interface
    interface operator(>)
        module procedure is_greater
    end interface
    interface operator(>=)
        module procedure is_greater_equal
    end interface
    interface operator(==)
        module procedure is_equal
    end interface
    interface operator(/=)
        module procedure is_not_equal
    end interface
    interface operator(.and.)
        module procedure are_both
    end interface
    interface operator(.or.)
        module procedure is_either
    end interface
    interface operator(.not.)
        module procedure is_not
    end interface

    ! The intrinsics keep their meaning for arrays.
    interface transpose
        module procedure transpose_expr
    end interface
    interface cshift
        module procedure cshift_by_one, cshift_by_input
    end interface
    interface eoshift
        module procedure eoshift_by_one, eoshift_by_input
    end interface
    interface spread
        module procedure spread_expr
    end interface
    interface reshape
        module procedure reshape_expr
    end interface

contains

    ! An assignment would do, but for gfortran's false warnings about it.
    pure subroutine set(words, values)
        integer(word), allocatable, intent(out) :: words(:)
        integer(word), intent(in) :: values(:)
        allocate (words, source=values)
    end subroutine

    pure function step(code, arguments) result(words)
        integer, intent(in) :: code, arguments(:)
        integer(word) :: words(2 + size(arguments))
        words(1) = code
        words(2) = size(arguments)
        words(3:) = arguments
    end function

    pure function operand(x) result(words)
        type(rst_expr), intent(in), optional :: x
        integer(word), allocatable :: words(:)
        if (.not. present(x)) then
            words = step(STEP_ABSENT, none)
        else if (allocated(x%words)) then
            words = x%words
        else
            words = step(STEP_UNDEFINED, none)
        end if
    end function

    pure function words_of_assignments(assignments) result(words)
        type(rst_assignments), intent(in) :: assignments
        integer(word), allocatable :: words(:)
        if (allocated(assignments%words)) then
            words = assignments%words
        else
            allocate (words(0))
        end if
    end function

    pure integer function given(value, default)
        integer, intent(in), optional :: value
        integer, intent(in) :: default
        given = default
        if (present(value)) given = value
    end function

    ! A list after its size, or nothing.
    pure function list(values)
        integer, intent(in), optional :: values(:)
        integer, allocatable :: list(:)
        if (present(values)) then
            list = [size(values), values]
        else
            allocate (list(0))
        end if
    end function

    ! The array that comes in this place after the expression, in the call that runs it.
    pure type(rst_expr) function rst_input(number) result(r)
        integer, intent(in) :: number
        call set(r%words, step(STEP_INPUT, [number]))
    end function

    ! x(:, first:last:stride, :)
    pure type(rst_expr) function section_of_one(x, first, last, stride, dim) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: first, last
        integer, intent(in), optional :: stride, dim
        call set(r%words, [operand(x), &
                           step(STEP_SECTION, [given(dim, 1), first, last, given(stride, 1)])])
    end function

    ! x(first(1):last(1):stride(1), first(2):last(2):stride(2), ...)
    pure type(rst_expr) function section_of_all(x, first, last, stride) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: first(:), last(:)
        integer, intent(in), optional :: stride(:)
        integer, allocatable :: strides(:)
        allocate (strides(size(first)), source=1)
        if (present(stride)) strides = stride
        call set(r%words, [operand(x), step(STEP_BOX, [list(first), list(last), list(strides)])])
    end function

    ! x(:, subscripts, :)
    pure type(rst_expr) function subscript_by_one(x, subscripts, dim) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: subscripts
        integer, intent(in), optional :: dim
        call set(r%words, [operand(x), step(STEP_INTEGER, [subscripts]), &
                           along(STEP_SUBSCRIPT, dim)])
    end function

    pure type(rst_expr) function subscript_by_list(x, subscripts, dim) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: subscripts(:)
        integer, intent(in), optional :: dim
        call set(r%words, [operand(x), step(STEP_INTEGERS, subscripts), along(STEP_SUBSCRIPT, dim)])
    end function

    pure type(rst_expr) function subscript_by_input(x, subscripts, dim) result(r)
        type(rst_expr), intent(in) :: x, subscripts
        integer, intent(in), optional :: dim
        call set(r%words, [operand(x), operand(subscripts), along(STEP_SUBSCRIPT, dim)])
    end function

    pure function along(code, dim) result(words)
        integer, intent(in) :: code
        integer, intent(in), optional :: dim
        integer(word) :: words(3)
        words = step(code, [given(dim, 1)])
    end function

    ! Dimension d of the result is dimension dims(d) of x. By default they are reversed.
    pure type(rst_expr) function transpose_expr(x, dims) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in), optional :: dims(:)
        call set(r%words, [operand(x), step(STEP_TRANSPOSE, list(dims))])
    end function

    pure type(rst_expr) function cshift_by_one(array, shift, dim) result(r)
        type(rst_expr), intent(in) :: array
        integer, intent(in) :: shift
        integer, intent(in), optional :: dim
        call set(r%words, [operand(array), step(STEP_INTEGER, [shift]), along(STEP_CSHIFT, dim)])
    end function

    pure type(rst_expr) function cshift_by_input(array, shift, dim) result(r)
        type(rst_expr), intent(in) :: array, shift
        integer, intent(in), optional :: dim
        call set(r%words, [operand(array), operand(shift), along(STEP_CSHIFT, dim)])
    end function

    pure type(rst_expr) function eoshift_by_one(array, shift, boundary, dim) result(r)
        type(rst_expr), intent(in) :: array
        integer, intent(in) :: shift
        type(rst_expr), intent(in), optional :: boundary
        integer, intent(in), optional :: dim
        call set(r%words, [operand(array), step(STEP_INTEGER, [shift]), operand(boundary), &
                           along(STEP_EOSHIFT, dim)])
    end function

    pure type(rst_expr) function eoshift_by_input(array, shift, boundary, dim) result(r)
        type(rst_expr), intent(in) :: array, shift
        type(rst_expr), intent(in), optional :: boundary
        integer, intent(in), optional :: dim
        call set(r%words, [operand(array), operand(shift), operand(boundary), &
                           along(STEP_EOSHIFT, dim)])
    end function

    pure type(rst_expr) function spread_expr(source, dim, ncopies) result(r)
        type(rst_expr), intent(in) :: source
        integer, intent(in) :: dim, ncopies
        call set(r%words, [operand(source), step(STEP_SPREAD, [dim, ncopies])])
    end function

    pure type(rst_expr) function reshape_expr(source, shape, pad, order) result(r)
        type(rst_expr), intent(in) :: source
        integer, intent(in) :: shape(:)
        type(rst_expr), intent(in), optional :: pad
        integer, intent(in), optional :: order(:)
        r = reshape_to(source, int(shape, word), pad, order)
    end function

    ! For extents that a default integer may not hold.
    pure type(rst_expr) function reshape_to(source, shape, pad, order) result(r)
        type(rst_expr), intent(in) :: source
        integer(word), intent(in) :: shape(:)
        type(rst_expr), intent(in), optional :: pad
        integer, intent(in), optional :: order(:)
        integer(word), allocatable :: lists(:)
        allocate (lists, source=[size(shape, kind=word), shape, int(list(order), word)])
        call set(r%words, [operand(source), operand(pad), &
                           int([STEP_RESHAPE, size(lists)], word), lists])
    end function

    ! Adds before(d) and after(d) elements at the ends of each dimension d.
    pure type(rst_expr) function rst_pad(x, before, after, mode, boundary) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: before(:), after(:)
        integer, intent(in), optional :: mode
        type(rst_expr), intent(in), optional :: boundary
        call set(r%words, [operand(x), operand(boundary), &
                           step(STEP_PAD, [given(mode, RST_PAD_CONSTANT), list(before), &
                                           list(after)])])
    end function

    pure type(rst_expr) function rst_join(x, y, dim) result(r)
        type(rst_expr), intent(in) :: x, y
        integer, intent(in), optional :: dim
        call set(r%words, [operand(x), operand(y), along(STEP_JOIN, dim)])
    end function

    ! [x, y]. An x that has no value yet is empty, so that a loop can start from it.
    pure type(rst_expr) function append(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        if (allocated(x%words)) then
            call set(r%words, [x%words, operand(y), step(STEP_APPEND, none)])
        else
            call set(r%words, [operand(y), operand(), step(STEP_APPEND, none)])
        end if
    end function

    ! to = from, where `to` selects elements of the first input.
    pure type(rst_assignments) function rst_assign(to, from, op) result(r)
        type(rst_expr), intent(in) :: to, from
        integer, intent(in), optional :: op
        call set(r%words, [operand(to), operand(from), step(STEP_ASSIGN, [given(op, RST_OP_SET)])])
    end function

    pure type(rst_assignments) function append_assignments(first, second) result(r)
        type(rst_assignments), intent(in) :: first, second
        call set(r%words, [words_of(first), words_of(second)])
    end function

    ! ---- Conversions and arithmetic ----

    pure type(rst_expr) function unary(op, x) result(r)
        integer, intent(in) :: op
        type(rst_expr), intent(in) :: x
        call set(r%words, [operand(x), step(STEP_UNARY, [op])])
    end function

    pure type(rst_expr) function binary(op, x, y) result(r)
        integer, intent(in) :: op
        type(rst_expr), intent(in) :: x, y
        call set(r%words, [operand(x), operand(y), step(STEP_BINARY, [op])])
    end function

    pure type(rst_expr) function negative(x) result(r)
        type(rst_expr), intent(in) :: x
        r = unary(NEGATE, x)
    end function

    pure type(rst_expr) function is_not(x) result(r)
        type(rst_expr), intent(in) :: x
        r = unary(INVERT, x)
    end function

    pure type(rst_expr) function rst_abs(x) result(r)
        type(rst_expr), intent(in) :: x
        r = unary(ABSOLUTE, x)
    end function

    pure type(rst_expr) function rst_conjg(x) result(r)
        type(rst_expr), intent(in) :: x
        r = unary(CONJ, x)
    end function

    pure type(rst_expr) function rst_aimag(x) result(r)
        type(rst_expr), intent(in) :: x
        r = unary(IMAGINARY, x)
    end function

    pure type(rst_expr) function plus(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(ADD, x, y)
    end function

    pure type(rst_expr) function minus(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(SUBTRACT, x, y)
    end function

    pure type(rst_expr) function times(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(MULTIPLY, x, y)
    end function

    pure type(rst_expr) function over(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(DIVIDE, x, y)
    end function

    pure type(rst_expr) function is_less(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(LESS, x, y)
    end function

    pure type(rst_expr) function is_less_equal(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(LESS_EQUAL, x, y)
    end function

    pure type(rst_expr) function is_greater(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(GREATER, x, y)
    end function

    pure type(rst_expr) function is_greater_equal(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(GREATER_EQUAL, x, y)
    end function

    pure type(rst_expr) function is_equal(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(EQUAL, x, y)
    end function

    pure type(rst_expr) function is_not_equal(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(NOT_EQUAL, x, y)
    end function

    pure type(rst_expr) function are_both(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(BOTH, x, y)
    end function

    pure type(rst_expr) function is_either(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(EITHER, x, y)
    end function

    pure type(rst_expr) function rst_min(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(MINIMUM, x, y)
    end function

    pure type(rst_expr) function rst_max(x, y) result(r)
        type(rst_expr), intent(in) :: x, y
        r = binary(MAXIMUM, x, y)
    end function

    pure type(rst_expr) function rst_merge(tsource, fsource, mask) result(r)
        type(rst_expr), intent(in) :: tsource, fsource, mask
        call set(r%words, [operand(tsource), operand(fsource), operand(mask), step(STEP_MERGE, none)])
    end function

    ! `kinds` has the compiler's kind for 1, 2, 4 and 8 bytes. A size of 0 is refused later.
    pure type(rst_expr) function converted(x, category, kind, kinds) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: category, kind, kinds(4)
        call set(r%words, [operand(x), &
                           step(STEP_CONVERT, [category, sum([1, 2, 4, 8], mask=kinds == kind)])])
    end function

    pure type(rst_expr) function rst_int(x, kind) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: kind
        r = converted(x, KIND_INT, kind, [c_int8_t, c_int16_t, c_int32_t, c_int64_t])
    end function

    pure type(rst_expr) function rst_real(x, kind) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: kind
        r = converted(x, KIND_FLOAT, kind, [-9, -9, c_float, c_double])
    end function

    pure type(rst_expr) function rst_cmplx(x, kind) result(r)
        type(rst_expr), intent(in) :: x
        integer, intent(in) :: kind
        r = converted(x, KIND_COMPLEX, kind, [-9, -9, c_float, c_double])
    end function

end module
