! restride for arrays that are spread over MPI processes.
!
! Dimensions and subscripts count from 1, and local arrays are contiguous. A communicator is an
! integer or a type(MPI_Comm). The subroutines are collective. One that fails does so on every
! process, and sets `stat` and `errmsg`, or without `stat` stops the program.
module restride_mpi
    use, intrinsic :: iso_c_binding
    use restride
    implicit none
    private
    public :: rst_mpi_layout, rst_mpi_slabs, rst_mpi_pencils, rst_mpi_scalapack
    public :: rst_mpi_plan, rst_mpi_plan_create, rst_mpi_halo_plan, rst_mpi_ghost_plan
    public :: rst_mpi_plan_reverse, rst_mpi_plan_free
    public :: rst_mpi_run, rst_mpi_start, rst_mpi_test, rst_mpi_wait, rst_mpi_axpby
    public :: RST_OP_SET, RST_OP_ADD, RST_OP_MULTIPLY, RST_OP_MIN, RST_OP_MAX
    public :: RST_OK, RST_ERROR_VALUE, RST_ERROR_INDEX, RST_ERROR_AXIS, RST_ERROR_TYPE
    public :: RST_ERROR_SYNTAX, RST_ERROR_LIMIT, RST_ERROR_MEMORY, RST_ERROR_UNSUPPORTED
    public :: RST_ERROR_DEVICE, RST_ERROR_SYSTEM

    integer, parameter, public :: RST_ERROR_DEPENDENCY = 12

    ! fortran.c and binding.h have the same.
    integer, parameter :: MESSAGE_BYTES = 1024, MAX_RANK = 15
    integer(c_int), parameter :: UNSET = 0, PENCILS = 1, MATRIX = 2, BAD_LISTS = 4
    type, bind(c) :: spreading
        integer(c_int64_t) :: shape(MAX_RANK) = 0, halo(MAX_RANK) = 0, first(2) = 1
        integer(c_int) :: dims(MAX_RANK) = 0, grid(MAX_RANK) = 0, descriptor(9) = 0, place(2) = -1
        integer(c_int) :: comm = 0, rank = 0, n_dims = 0, kind = UNSET
    end type

    ! A plain value, which serves for arrays of any type. Of slabs and pencils, this process owns
    ! first(d):last(d) along each dimension, and its array also has the halo on both sides.
    type rst_mpi_layout
        integer, allocatable :: first(:), last(:)
        type(spreading), private :: spread
    end type

    type rst_mpi_plan
        type(c_ptr), private :: handle = c_null_ptr
    end type

    interface
        subroutine c_set_comm(spread, comm) bind(c, name='rst_fortran_mpi_set_comm')
            import
            type(spreading) :: spread
            type(*), intent(in) :: comm(..)
        end subroutine
        subroutine c_bounds(spread, first, last) bind(c, name='rst_fortran_mpi_bounds')
            import
            type(spreading), intent(in) :: spread
            integer(c_int) :: first(*), last(*)
        end subroutine
        integer(c_int) function c_plan(plan, to, to_spread, from, from_spread, n_dims, dims, text, &
                                       queue, message) bind(c, name='rst_fortran_mpi_plan')
            import
            type(c_ptr) :: plan
            type(*), intent(in) :: to(..), from(..)
            type(spreading), intent(in) :: to_spread, from_spread
            integer(c_int), value :: n_dims
            integer(c_int), intent(in) :: dims(*)
            character(kind=c_char) :: text(*), message(*)
            type(c_ptr), value :: queue
        end function
        integer(c_int) function c_axpby(to, to_spread, from, from_spread, alpha, beta, n_dims, &
                                        dims, conjugate, queue, message) &
            bind(c, name='rst_fortran_mpi_axpby')
            import
            type(*) :: to(..), from(..)
            type(spreading), intent(in) :: to_spread, from_spread
            type(*), intent(in), optional :: alpha(..), beta(..)
            integer(c_int), value :: n_dims
            integer(c_int), intent(in) :: dims(*)
            logical(c_bool), value :: conjugate
            type(c_ptr), value :: queue
            character(kind=c_char) :: message(*)
        end function
        integer(c_int) function c_halo(plan, u, spread, n_periodic, periodic, partners_only, &
                                       queue, message) bind(c, name='rst_fortran_mpi_halo')
            import
            type(c_ptr) :: plan
            type(*), intent(in) :: u(..)
            type(spreading), intent(in) :: spread
            integer(c_int), value :: n_periodic
            integer(c_int), intent(in) :: periodic(*)
            logical(c_bool), value :: partners_only
            type(c_ptr), value :: queue
            character(kind=c_char) :: message(*)
        end function
        integer(c_int) function c_ghosts(plan, spread, u, n_owned, ghosts, partners_only, queue, &
                                         message) bind(c, name='rst_fortran_mpi_ghosts')
            import
            type(c_ptr) :: plan
            type(spreading), intent(in) :: spread
            type(*), intent(in) :: u(..), ghosts(..)
            integer(c_int64_t), value :: n_owned
            logical(c_bool), value :: partners_only
            type(c_ptr), value :: queue
            character(kind=c_char) :: message(*)
        end function
        integer(c_int) function c_reverse(back, plan, op, message) &
            bind(c, name='rst_fortran_mpi_reverse')
            import
            type(c_ptr) :: back
            type(c_ptr), value :: plan
            integer(c_int), value :: op
            character(kind=c_char) :: message(*)
        end function
        subroutine c_start(plan, to, from) bind(c, name='rst_fortran_mpi_start')
            import
            type(c_ptr), value :: plan
            type(*), asynchronous :: to(..)
            type(*), asynchronous, optional :: from(..)
        end subroutine
        logical(c_bool) function c_test(plan) bind(c, name='rst_fortran_mpi_test')
            import
            type(c_ptr), value :: plan
        end function
        integer(c_int) function c_wait(plan, message) bind(c, name='rst_fortran_mpi_wait')
            import
            type(c_ptr), value :: plan
            character(kind=c_char) :: message(*)
        end function
        subroutine c_free(plan) bind(c, name='rst_fortran_mpi_free')
            import
            type(c_ptr), value :: plan
        end subroutine
    end interface

contains

    ! ---- Layouts. What is wrong with one is reported by the call that takes it. ----

    ! Cuts one dimension into a part for each process.
    type(rst_mpi_layout) function rst_mpi_slabs(comm, shape, dim, halo) result(layout)
        type(*), intent(in) :: comm(..)
        integer, intent(in) :: shape(:), dim
        integer, intent(in), optional :: halo(:)
        layout = rst_mpi_pencils(comm, shape, [dim], halo=halo)
    end function

    ! Cuts dims(k) into grid(k) parts. The processes are in the order of MPI_Cart_create, and the
    ! default grid is MPI_Dims_create's. `halo` has a width for each dimension of the array.
    type(rst_mpi_layout) function rst_mpi_pencils(comm, shape, dims, grid, halo) result(layout)
        type(*), intent(in) :: comm(..)
        integer, intent(in) :: shape(:), dims(:)
        integer, intent(in), optional :: grid(:), halo(:)
        integer(c_int) :: first(size(shape)), last(size(shape))
        logical :: fits
        fits = max(size(shape), size(dims)) <= MAX_RANK
        if (present(grid)) fits = fits .and. size(grid) == size(dims)
        if (present(halo)) fits = fits .and. size(halo) == size(shape)
        layout%spread%kind = merge(PENCILS, BAD_LISTS, fits)
        if (fits) then
            layout%spread%rank = size(shape)
            layout%spread%n_dims = size(dims)
            layout%spread%shape(:size(shape)) = shape
            layout%spread%dims(:size(dims)) = dims
            if (present(grid)) layout%spread%grid(:size(grid)) = merge(grid, -1, grid > 0)
            if (present(halo)) layout%spread%halo(:size(halo)) = halo
        end if
        call c_set_comm(layout%spread, comm)
        first = 1
        last = 0
        call c_bounds(layout%spread, first, last)
        allocate (layout%first, source=int(first))
        allocate (layout%last, source=int(last))
    end function

    ! The matrix of a descriptor, or the submatrix that starts at `first` and has `shape`. `row` and
    ! `column` come from blacs_gridinfo, and are -1 on a process outside the grid.
    type(rst_mpi_layout) function rst_mpi_scalapack(comm, descriptor, row, column, first, shape) &
        result(layout)
        type(*), intent(in) :: comm(..)
        integer, intent(in) :: descriptor(:), row, column
        integer, intent(in), optional :: first(2), shape(2)
        layout%spread%kind = merge(MATRIX, BAD_LISTS, size(descriptor) >= 9)
        if (size(descriptor) >= 9) layout%spread%descriptor = descriptor(:9)
        layout%spread%rank = 2
        layout%spread%place = [row, column]
        layout%spread%shape = -1
        if (present(first)) layout%spread%first = first
        if (present(shape)) layout%spread%shape(:2) = shape
        call c_set_comm(layout%spread, comm)
    end function

    ! ---- Plans. They take the type and the shape of their arrays, and do not read them. ----

    ! to = from, in another layout. With `text`, it is that expression of x instead. With `dims`,
    ! dimension d of `to` is dimension dims(d) of that.
    subroutine rst_mpi_plan_create(plan, to, to_layout, from, from_layout, dims, text, queue, &
                                   stat, errmsg)
        type(rst_mpi_plan), intent(inout) :: plan
        type(*), intent(in) :: to(..), from(..)
        type(rst_mpi_layout), intent(in) :: to_layout, from_layout
        integer, intent(in), optional :: dims(:)
        character(*), intent(in), optional :: text
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        character(:), allocatable :: source
        integer(c_int) :: status
        source = 'x'
        if (present(text)) source = trim(text)
        status = c_plan(plan%handle, to, to_layout%spread, from, from_layout%spread, &
                        length_of(dims), listed(dims), source//c_null_char, handle_of(queue), message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! Fills the halo of u, corners included. A dimension that is not periodic ends at walls, beyond
    ! which u stays as it is.
    subroutine rst_mpi_halo_plan(plan, u, layout, periodic, partners_only, queue, stat, errmsg)
        type(rst_mpi_plan), intent(inout) :: plan
        type(*), intent(in) :: u(..)
        type(rst_mpi_layout), intent(in) :: layout
        logical, intent(in), optional :: periodic(:), partners_only
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int) :: status, count, wraps(MAX_RANK)
        count = layout%spread%rank
        wraps = 1
        if (present(periodic)) count = size(periodic)
        if (present(periodic) .and. count <= MAX_RANK) wraps(:count) = merge(1, 0, periodic)
        status = c_halo(plan%handle, u, layout%spread, count, wraps, is_set(partners_only), &
                        handle_of(queue), message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! The last dimension of u has this process's n_owned points, and then a ghost for each global
    ! subscript in `ghosts`. Points are numbered from 1 in the order of the processes.
    subroutine rst_mpi_ghost_plan(plan, u, comm, n_owned, ghosts, partners_only, queue, stat, errmsg)
        type(rst_mpi_plan), intent(inout) :: plan
        type(*), intent(in) :: u(..), comm(..), ghosts(..)
        integer, intent(in) :: n_owned
        logical, intent(in), optional :: partners_only
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        type(spreading) :: everyone
        integer(c_int) :: status
        everyone%kind = PENCILS
        call c_set_comm(everyone, comm)
        status = c_ghosts(plan%handle, everyone, u, int(n_owned, c_int64_t), ghosts, &
                          is_set(partners_only), handle_of(queue), message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! The way back: what `plan` would copy is combined with where it would come from.
    subroutine rst_mpi_plan_reverse(back, plan, op, stat, errmsg)
        type(rst_mpi_plan), intent(inout) :: back
        type(rst_mpi_plan), intent(in) :: plan
        integer, intent(in) :: op
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int) :: status
        status = c_reverse(back%handle, plan%handle, int(op, c_int), message)
        call report(status, message, stat, errmsg)
    end subroutine

    subroutine rst_mpi_plan_free(plan)
        type(rst_mpi_plan), intent(inout) :: plan
        call c_free(plan%handle)
        plan%handle = c_null_ptr
    end subroutine

    ! ---- Running. The destination comes first. Halos and ghosts have no other array. ----

    subroutine rst_mpi_run(plan, to, from, stat, errmsg)
        type(rst_mpi_plan), intent(in) :: plan
        type(*), intent(inout), target :: to(..)
        type(*), intent(in), target, optional :: from(..)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call c_start(plan%handle, to, from)
        call rst_mpi_wait(plan, stat, errmsg)
    end subroutine

    ! As for MPI_Isend, the arrays must be variables with the asynchronous attribute. `from` is only
    ! read. Any failure is reported by rst_mpi_wait.
    subroutine rst_mpi_start(plan, to, from)
        type(rst_mpi_plan), intent(in) :: plan
        type(*), intent(inout), asynchronous :: to(..)
        type(*), intent(inout), asynchronous, optional :: from(..)
        call c_start(plan%handle, to, from)
    end subroutine

    ! Moves the work on, and tells whether this process's part is done. It is not collective.
    logical function rst_mpi_test(plan)
        type(rst_mpi_plan), intent(in) :: plan
        rst_mpi_test = c_test(plan%handle)
    end function

    subroutine rst_mpi_wait(plan, stat, errmsg)
        type(rst_mpi_plan), intent(in) :: plan
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int) :: status
        status = c_wait(plan%handle, message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! to = alpha * from + beta * to in one call, whose plan is kept. `from` is permuted by `dims`, and
    ! conjugated if asked. Without beta, or where it is 0, `to` is not read.
    subroutine rst_mpi_axpby(to, to_layout, from, from_layout, alpha, beta, dims, conjugate, queue, &
                             stat, errmsg)
        type(*), intent(inout) :: to(..)
        type(*), intent(in) :: from(..)
        type(rst_mpi_layout), intent(in) :: to_layout, from_layout
        type(*), intent(in), optional :: alpha(..), beta(..)
        integer, intent(in), optional :: dims(:)
        logical, intent(in), optional :: conjugate
        type(rst_queue), intent(in), optional :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(MESSAGE_BYTES) :: message
        integer(c_int) :: status
        status = c_axpby(to, to_layout%spread, from, from_layout%spread, alpha, beta, &
                         length_of(dims), listed(dims), is_set(conjugate), handle_of(queue), message)
        call report(status, message, stat, errmsg)
    end subroutine

    ! ---- Helpers ----

    integer(c_int) function length_of(list)
        integer, intent(in), optional :: list(:)
        length_of = -1
        if (present(list)) length_of = size(list)
    end function

    function listed(list)
        integer, intent(in), optional :: list(:)
        integer(c_int) :: listed(MAX_RANK)
        listed = 0
        if (present(list)) listed(:min(size(list), MAX_RANK)) = list(:min(size(list), MAX_RANK))
    end function

    logical(c_bool) function is_set(flag)
        logical, intent(in), optional :: flag
        is_set = .false.
        if (present(flag)) is_set = flag
    end function

    type(c_ptr) function handle_of(queue)
        type(rst_queue), intent(in), optional :: queue
        handle_of = c_null_ptr
        if (present(queue)) handle_of = queue%handle
    end function

    subroutine report(status, message, stat, errmsg)
        integer(c_int), intent(in) :: status
        character(*), intent(in) :: message
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        if (present(stat)) stat = status
        if (status == RST_OK) return
        associate (words => message(:index(message, c_null_char) - 1))
            if (.not. present(stat)) error stop 'restride: '//words
            if (present(errmsg)) errmsg = words
        end associate
    end subroutine

end module
