! The module restride_mpi against Fortran's own statements on the whole arrays, with communicators
! that are integers. It runs on any number of processes.
program exchanges
    use mpi
    use restride_mpi
    implicit none
    integer :: process, processes, ierror, level, stat, i
    character(300) :: errmsg
    real(8) :: whole(13, 10, 7)

    call MPI_Init_thread(MPI_THREAD_FUNNELED, level, ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, process, ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, processes, ierror)
    whole = reshape([(i, i=1, size(whole))], shape(whole))
    call pencils_are_transposed_and_come_back()
    call a_halo_has_walls_and_a_way_back()
    call ghosts_are_fetched_and_accumulated()
    call submatrices_are_scaled_and_added()
    call what_is_wrong_on_one_process_fails_on_all()
    if (process == 0) print '(a)', 'passed'
    call MPI_Finalize(ierror)

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        print *, 'process', process, ': wrong ', what
        call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
    end subroutine

    subroutine says(expected, words)
        integer, intent(in) :: expected
        character(*), intent(in) :: words
        call check(stat == expected .and. index(errmsg, words) > 0, words//': '//trim(errmsg))
    end subroutine

    function part(array, x)
        real(8), intent(in) :: array(:, :, :)
        type(rst_mpi_layout), intent(in) :: x
        real(8), allocatable :: part(:, :, :)
        part = array(x%first(1):x%last(1), x%first(2):x%last(2), x%first(3):x%last(3))
    end function

    subroutine pencils_are_transposed_and_come_back()
        type(rst_mpi_layout) :: x, y
        type(rst_mpi_plan) :: plan, back
        real(8), allocatable, asynchronous :: u(:, :, :), v(:, :, :), turned(:, :, :)
        real(4), allocatable :: w(:, :, :)
        x = rst_mpi_pencils(MPI_COMM_WORLD, shape(whole), dims=[2, 3])
        y = rst_mpi_pencils(MPI_COMM_WORLD, [7, 13, 10], dims=[3, 2], grid=[1, processes])
        turned = reshape(whole, [7, 13, 10], order=[2, 3, 1])
        u = part(whole, x)
        v = 0*part(turned, y)
        call rst_mpi_plan_create(plan, v, y, u, x, dims=[3, 1, 2])
        call rst_mpi_start(plan, v, u)
        do while (.not. rst_mpi_test(plan))
        end do
        call rst_mpi_wait(plan)
        call check(all(v == part(turned, y)), 'transposition')
        call rst_mpi_plan_reverse(back, plan, RST_OP_SET)
        u = 0
        call rst_mpi_run(back, u, v)
        call check(all(u == part(whole, x)), 'way back')
        call rst_mpi_plan_free(plan)
        call rst_mpi_plan_free(back)

        w = real(0*u, 4)
        call rst_mpi_plan_create(plan, w, x, u, x, text="(roll(x, -2, 1) / 3).astype('float32')")
        call rst_mpi_run(plan, w, u)
        call check(all(w == real(part(cshift(whole, 2, dim=2), x)/3, 4)), 'text')
        call rst_mpi_plan_free(plan)
    end subroutine

    subroutine a_halo_has_walls_and_a_way_back()
        type(rst_mpi_layout) :: x
        type(rst_mpi_plan) :: fill, gather
        integer, allocatable :: u(:, :)
        integer :: copies(15, 9), i, j
        x = rst_mpi_pencils(MPI_COMM_WORLD, shape(copies), dims=[1, 2], halo=[2, 1])
        allocate (u(x%first(1) - 2:x%last(1) + 2, x%first(2) - 1:x%last(2) + 1), source=-1)
        do concurrent(i=x%first(1):x%last(1), j=x%first(2):x%last(2))
            u(i, j) = i + 100*j
        end do
        call rst_mpi_halo_plan(fill, u, x, periodic=[.true., .false.])
        call rst_mpi_run(fill, u)
        copies = 0
        do j = lbound(u, 2), ubound(u, 2)
            do i = lbound(u, 1), ubound(u, 1)
                associate (at => modulo(i - 1, 15) + 1, inside => j >= 1 .and. j <= 9)
                    call check(u(i, j) == merge(at + 100*j, -1, inside), 'halo')
                    if (inside) copies(at, j) = copies(at, j) + 1
                end associate
            end do
        end do
        call MPI_Allreduce(MPI_IN_PLACE, copies, size(copies), MPI_INTEGER, MPI_SUM, &
                           MPI_COMM_WORLD, ierror)
        u = 1
        call rst_mpi_plan_reverse(gather, fill, RST_OP_ADD)
        call rst_mpi_run(gather, u)
        call check(all(u(x%first(1):x%last(1), x%first(2):x%last(2)) == &
                       copies(x%first(1):x%last(1), x%first(2):x%last(2))), 'accumulation')
        call rst_mpi_plan_free(fill)
        call rst_mpi_plan_free(gather)
    end subroutine

    ! Each process owns 4 points, and wants the last of all twice, and the first.
    subroutine ghosts_are_fetched_and_accumulated()
        type(rst_mpi_plan) :: fetch, gather
        complex :: u(2, 7), first(2, 7)
        integer :: ghosts(3), i
        ghosts = [4*processes, 1, 4*processes]
        first = reshape([(cmplx(4*process + i, 1), cmplx(4*process + i, 2), i=1, 7)], shape(u))
        u = first
        call rst_mpi_ghost_plan(fetch, u, MPI_COMM_WORLD, 4, ghosts, partners_only=.true.)
        call rst_mpi_run(fetch, u)
        call check(all(u(2, 5:) == cmplx(ghosts, 2)), 'ghosts')
        call rst_mpi_plan_reverse(gather, fetch, RST_OP_ADD)
        call rst_mpi_run(gather, u)
        if (process == 0) first(:, 1) = first(:, 1)*(1 + processes)
        if (process == processes - 1) first(:, 4) = first(:, 4)*(1 + 2*processes)
        call check(all(u(:, :4) == first(:, :4)), 'sums of ghosts')
        call rst_mpi_plan_free(fetch)
        call rst_mpi_plan_free(gather)
    end subroutine

    ! A is on the last process alone, and C is on a column of all, in blocks of 2 rows.
    subroutine submatrices_are_scaled_and_added()
        type(rst_mpi_layout) :: a, c
        real(8) :: expected(20, 16), local(20, 16)
        integer, allocatable :: rows(:)
        integer :: place, i
        place = merge(0, -1, process == processes - 1)
        rows = pack([(i, i=1, 20)], [(mod((i - 1)/2, processes) == process, i=1, 20)])
        expected = reshape([(-i, i=1, size(expected))], shape(expected))
        local(:size(rows), :) = expected(rows, :)
        a = rst_mpi_scalapack(MPI_COMM_WORLD, [1, 0, 13, 10, 4, 4, 0, 0, 13]*(place + 1), place, &
                              place, first=[2, 1])
        c = rst_mpi_scalapack(MPI_COMM_WORLD, [1, 0, 20, 16, 2, 5, 0, 0, 20], process, 0, &
                              first=[6, 3], shape=[10, 12])
        call rst_mpi_axpby(local, c, whole, a, alpha=2d0, beta=3d0, dims=[2, 1])
        expected(6:15, 3:14) = 2*transpose(whole(2:, :, 1)) + 3*expected(6:15, 3:14)
        call check(all(local(:size(rows), :) == expected(rows, :)), 'submatrix')
        call rst_mpi_axpby(local, c, whole, a, alpha=2.0, dims=[2, 1], stat=stat, errmsg=errmsg)
        call says(RST_ERROR_TYPE, "scalars of to's type")
    end subroutine

    subroutine what_is_wrong_on_one_process_fails_on_all()
        type(rst_mpi_layout) :: x, unset
        type(rst_mpi_plan) :: plan
        real :: u(8, 2), v(8, 2), longer(16, 2)
        logical :: is_last
        is_last = process == processes - 1
        x = rst_mpi_slabs(MPI_COMM_WORLD, [8, 2*processes], dim=merge(3, 2, is_last))
        call rst_mpi_plan_create(plan, v, x, u, x, stat=stat, errmsg=errmsg)
        call says(RST_ERROR_AXIS, 'has no dimension 3')
        x = rst_mpi_slabs(MPI_COMM_WORLD, [8, 2*processes], dim=2)
        call rst_mpi_plan_create(plan, v, unset, u, x, stat=stat, errmsg=errmsg)
        call says(RST_ERROR_VALUE, 'a layout has no value')
        call rst_mpi_plan_create(plan, v(:, :merge(1, 2, is_last)), x, u, x, stat=stat, errmsg=errmsg)
        call says(RST_ERROR_VALUE, 'to has extent 1 in dimension 2')
        call rst_mpi_ghost_plan(plan, u, MPI_COMM_WORLD, 1, [merge(0, 1, is_last)], stat=stat, &
                                errmsg=errmsg)
        call says(RST_ERROR_INDEX, 'subscript 0, element 1 of the ghosts')
        call rst_mpi_run(plan, v, u, stat, errmsg)
        call says(RST_ERROR_VALUE, 'the plan has no value')

        u = 1
        call rst_mpi_plan_create(plan, v, x, u, x)
        if (is_last) then
            call rst_mpi_run(plan, longer(::2, :), u, stat, errmsg)
            call says(RST_ERROR_VALUE, 'to must be contiguous')
        else
            call rst_mpi_run(plan, v, u, stat, errmsg)
            call says(RST_ERROR_VALUE, 'process')
        end if
        call rst_mpi_run(plan, v, int(u), stat, errmsg)
        call says(RST_ERROR_TYPE, 'from is 4-byte integer')
        call rst_mpi_plan_create(plan, v, x, u, x, stat=stat, errmsg=errmsg)
        call says(RST_ERROR_VALUE, 'free it first')
        call rst_mpi_run(plan, v, u)
        call check(all(v == 1), 'run after failures')
        call rst_mpi_plan_free(plan)
    end subroutine

end program
