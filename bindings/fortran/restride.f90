! restride for Fortran: index operations and arithmetic on arrays of any type and rank, in one pass.
!
! Dimensions and subscripts count from 1. A call that fails sets `stat` and `errmsg` and changes no
! array. Without `stat` it stops the program, as `allocate` does.
module restride
    use, intrinsic :: iso_c_binding
    use restride_chains
    implicit none
    private
    public :: rst_copy, rst_transpose, rst_cshift, rst_eoshift, rst_spread, rst_reshape
    public :: rst_gather, rst_scatter, rst_axpby, rst_evaluate, rst_update
    public :: rst_queue, rst_queue_create, rst_queue_release, rst_malloc, rst_free
    public :: rst_expr, rst_assignments, operator(//)
    public :: rst_input, rst_section, rst_subscript, rst_pad, rst_join, rst_assign
    public :: transpose, cshift, eoshift, spread, reshape
    public :: operator(+), operator(-), operator(*), operator(/), operator(<), operator(<=)
    public :: operator(>), operator(>=), operator(==), operator(/=), operator(.not.)
    public :: operator(.and.), operator(.or.), rst_min, rst_max, rst_abs, rst_conjg, rst_aimag
    public :: rst_int, rst_real, rst_cmplx, rst_merge
    public :: RST_PAD_CONSTANT, RST_PAD_EDGE, RST_PAD_REFLECT, RST_PAD_SYMMETRIC, RST_PAD_WRAP
    public :: RST_OP_SET, RST_OP_ADD, RST_OP_MULTIPLY, RST_OP_MIN, RST_OP_MAX

    integer, parameter, public :: RST_OK = 0, RST_ERROR_VALUE = 1, RST_ERROR_INDEX = 2, &
        RST_ERROR_AXIS = 3, RST_ERROR_TYPE = 4, RST_ERROR_SYNTAX = 5, RST_ERROR_LIMIT = 6, &
        RST_ERROR_MEMORY = 7, RST_ERROR_NO_DEVICE = 8, RST_ERROR_UNSUPPORTED = 9, &
        RST_ERROR_DEVICE = 10, RST_ERROR_SYSTEM = 11
    integer, parameter, public :: RST_MEMORY_HOST = 1, RST_MEMORY_DEVICE = 2, RST_MEMORY_SHARED = 3

    ! binding.h has the same number.
    integer, parameter :: MESSAGE_BYTES = 1024

    ! A null handle stands for the CPU. A queue that was made in C may be put here.
    type rst_queue
        type(c_ptr) :: handle = c_null_ptr
    end type

    interface rst_evaluate
        module procedure evaluate_chain, evaluate_text
    end interface
    interface rst_update
        module procedure update_by_chain, update_by_text
    end interface

    interface
        integer(c_int) function c_call(source, source_bytes, is_text, queue, to, x, y, z, i, j, k, &
                                       message) bind(c, name='rst_fortran_call')
            import
            type(*), intent(in) :: source(*)
            integer(c_size_t), value :: source_bytes
            logical(c_bool), value :: is_text
            type(c_ptr), value :: queue
            type(*), dimension(..), optional :: to, x, y, z, i, j, k
            character(kind=c_char) :: message(*)
        end function
        logical(c_bool) function c_is_zero(scalar) bind(c, name='rst_fortran_is_zero')
            import
            type(*), intent(in) :: scalar(..)
        end function
        integer(c_int) function c_queue_create(selector, queue, message) &
            bind(c, name='rst_fortran_queue_create')
            import
            character(kind=c_char) :: selector(*), message(*)
            type(c_ptr) :: queue
        end function
        subroutine c_queue_release(queue) bind(c, name='rst_queue_release')
            import
            type(c_ptr), value :: queue
        end subroutine
        integer(c_int) function c_malloc(queue, kind, bytes, address, message) &
            bind(c, name='rst_fortran_malloc')
            import
            type(c_ptr), value :: queue
            integer(c_int), value :: kind
            integer(c_size_t), value :: bytes
            type(c_ptr) :: address
            character(kind=c_char) :: message(*)
        end function
        integer(c_int) function c_free(queue, address, message) bind(c, name='rst_fortran_free')
            import
            type(c_ptr), value :: queue, address
            character(kind=c_char) :: message(*)
        end function
    end interface

contains

    ! ---- One operation ----

    ! to = from
    subroutine rst_copy(to, from, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..)
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call evaluate_chain(to, rst_input(1), from, queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! to = transpose(from), for any rank. Dimension d of `to` is dimension dims(d) of `from`.
    subroutine rst_transpose(to, from, dims, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..)
        integer, intent(in), optional :: dims(:)
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call evaluate_chain(to, transpose(rst_input(1), dims), from, &
                            queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! to = cshift(from, shift, dim)
    subroutine rst_cshift(to, from, shift, dim, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..)
        integer, intent(in) :: shift(..)
        integer, intent(in), optional :: dim
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(rst_expr) :: expr
        select rank (shift)
        rank (0)
            expr = cshift(rst_input(1), shift, dim)
        rank default
            expr = cshift(rst_input(1), rst_input(2), dim)
        end select
        call evaluate_chain(to, expr, from, shift, queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! to = eoshift(from, shift, boundary, dim)
    subroutine rst_eoshift(to, from, shift, boundary, dim, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..)
        integer, intent(in) :: shift(..)
        type(*), intent(in), optional :: boundary(..)
        integer, intent(in), optional :: dim
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(rst_expr) :: expr
        type(rst_expr), allocatable :: third
        if (present(boundary)) third = rst_input(3)
        select rank (shift)
        rank (0)
            expr = eoshift(rst_input(1), shift, third, dim)
        rank default
            expr = eoshift(rst_input(1), rst_input(2), third, dim)
        end select
        call evaluate_chain(to, expr, from, shift, boundary, queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! to = spread(from, dim, size(to, dim))
    subroutine rst_spread(to, from, dim, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..)
        integer, intent(in) :: dim
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer :: ncopies
        ncopies = 1
        if (dim >= 1 .and. dim <= rank(to)) ncopies = size(to, dim)
        call evaluate_chain(to, spread(rst_input(1), dim, ncopies), from, &
                            queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! to = reshape(from, shape(to), pad, order)
    subroutine rst_reshape(to, from, pad, order, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..)
        type(*), intent(in), optional :: pad(..)
        integer, intent(in), optional :: order(:)
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(rst_expr), allocatable :: second
        integer(c_int64_t) :: extents(rank(to))
        if (present(pad)) second = rst_input(2)
        extents = shape(to, c_int64_t)
        where (extents < 0) extents = 0
        call evaluate_chain(to, reshape_to(rst_input(1), extents, second, order), from, pad, &
                            queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! to = from(:, subscripts, :)
    subroutine rst_gather(to, from, subscripts, dim, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..), subscripts(..)
        integer, intent(in), optional :: dim
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call evaluate_chain(to, rst_subscript(rst_input(1), rst_input(2), dim), from, subscripts, &
                            queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! to(:, subscripts, :) = from, in array element order where subscripts repeat
    subroutine rst_scatter(to, from, subscripts, dim, op, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..), subscripts(..)
        integer, intent(in), optional :: dim, op
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(rst_expr) :: selected
        selected = rst_subscript(rst_input(1), rst_input(3), dim)
        call update_by_chain(to, rst_assign(selected, rst_input(2), op), from, subscripts, &
                             queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! to = alpha*transpose(from) + beta*to, with `dims` as in rst_transpose. Where beta is 0, `to` is
    ! not read.
    subroutine rst_axpby(to, alpha, from, beta, dims, conjugate, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: alpha(..), from(..), beta(..)
        integer, intent(in), optional :: dims(:)
        logical, intent(in), optional :: conjugate
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(rst_expr) :: expr
        expr = transpose(rst_input(3), dims)
        if (present(conjugate)) then
            if (conjugate) expr = rst_conjg(expr)
        end if
        expr = rst_input(2)*expr
        if (.not. c_is_zero(beta)) expr = expr + rst_input(4)*rst_input(1)
        call update_by_chain(to, rst_assign(rst_input(1), expr), alpha, from, beta, &
                             queue=queue, stat=stat, errmsg=errmsg)
    end subroutine

    ! ---- Chains and text ----

    ! to = expr, where rst_input(1) is x, rst_input(2) is y, and so on
    subroutine evaluate_chain(to, expr, x, y, z, i, j, k, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(rst_expr), intent(in) :: expr
        type(*), dimension(..), intent(in), optional :: x, y, z, i, j, k
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int64_t), allocatable :: words(:)
        integer(c_int) :: status
        allocate (words, source=words_of(expr))
        status = c_call(words, 8*size(words, kind=c_size_t), .false._c_bool, handle_of(queue), &
                        to, x, y, z, i, j, k, message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! Makes the assignments to x, each after the one before.
    subroutine update_by_chain(x, assignments, y, z, i, j, k, queue, stat, errmsg)
        type(*), intent(inout) :: x(..)
        type(rst_assignments), intent(in) :: assignments
        type(*), dimension(..), intent(in), optional :: y, z, i, j, k
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int64_t), allocatable :: words(:)
        integer(c_int) :: status
        allocate (words, source=words_of(assignments))
        status = c_call(words, 8*size(words, kind=c_size_t), .false._c_bool, handle_of(queue), &
                        x=x, y=y, z=z, i=i, j=j, k=k, message=message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! to = text, in the expression language: NumPy's meaning, with axes and indices from 0
    subroutine evaluate_text(to, text, x, y, z, i, j, k, names, queue, stat, errmsg)
        type(*), intent(inout) :: to(..)
        character(*), intent(in) :: text
        type(*), dimension(..), intent(in), optional :: x, y, z, i, j, k
        character(*), intent(in), optional :: names
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        character, allocatable :: source(:)
        integer(c_int) :: status
        allocate (source, source=[c_string(text), c_string(names)])
        status = c_call(source, size(source, kind=c_size_t), .true._c_bool, handle_of(queue), &
                        to, x, y, z, i, j, k, message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! x = text
    subroutine update_by_text(x, text, y, z, i, j, k, names, queue, stat, errmsg)
        type(*), intent(inout) :: x(..)
        character(*), intent(in) :: text
        type(*), dimension(..), intent(in), optional :: y, z, i, j, k
        character(*), intent(in), optional :: names
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        character, allocatable :: source(:)
        integer(c_int) :: status
        allocate (source, source=[c_string(text), c_string(names)])
        status = c_call(source, size(source, kind=c_size_t), .true._c_bool, handle_of(queue), &
                        x=x, y=y, z=z, i=i, j=j, k=k, message=message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! ---- Devices ----

    ! `selector` is as in C: "gpu", "level_zero:0". Without it, the queue is on the default device.
    subroutine rst_queue_create(queue, selector, stat, errmsg)
        type(rst_queue), intent(out) :: queue
        character(*), intent(in), optional :: selector
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int) :: status
        status = c_queue_create(c_string(selector), queue%handle, message)
        call report(status, message, stat, errmsg)
    end subroutine

    subroutine rst_queue_release(queue)
        type(rst_queue), intent(inout) :: queue
        call c_queue_release(queue%handle)
        queue%handle = c_null_ptr
    end subroutine

    ! c_f_pointer makes an array of it.
    subroutine rst_malloc(queue, kind, bytes, address, stat, errmsg)
        type(rst_queue), intent(in) :: queue
        integer, intent(in) :: kind
        integer(c_size_t), intent(in) :: bytes
        type(c_ptr), intent(out) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int) :: status
        status = c_malloc(queue%handle, int(kind, c_int), bytes, address, message)
        call report(status, message, stat, errmsg)
    end subroutine

    subroutine rst_free(queue, address, stat, errmsg)
        type(rst_queue), intent(in) :: queue
        type(c_ptr), intent(in) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int) :: status
        status = c_free(queue%handle, address, message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! ---- Helpers ----

    type(c_ptr) function handle_of(queue)
        type(rst_queue), intent(in), optional :: queue
        handle_of = c_null_ptr
        if (present(queue)) handle_of = queue%handle
    end function

    pure function c_string(text) result(characters)
        character(*), intent(in), optional :: text
        character, allocatable :: characters(:)
        characters = [c_null_char]
        if (present(text)) characters = transfer(trim(text)//c_null_char, characters)
    end function

    subroutine report(status, message, stat, errmsg)
        integer(c_int), intent(in) :: status
        character(*), intent(in) :: message
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer :: length
        if (present(stat)) stat = status
        if (status == RST_OK) return
        length = index(message, c_null_char) - 1
        if (.not. present(stat)) error stop 'restride: '//message(:length)
        if (present(errmsg)) errmsg = message(:length)
    end subroutine

end module
