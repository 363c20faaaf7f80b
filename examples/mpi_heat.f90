! Heat spreads in a channel that is periodic along its length and has cold walls. Then the field is
! transposed, so that each process holds whole lines across the channel.
!
!     mpifort mpi_heat.f90 $(pkg-config --cflags --libs restride-mpi-fortran) -o heat
program heat
    use mpi_f08
    use restride_mpi
    implicit none
    integer, parameter :: nx = 48, ny = 30
    type(rst_mpi_layout) :: tiles, lines
    type(rst_mpi_plan) :: fill, turn
    real(8), allocatable :: u(:, :), across(:, :)
    real(8) :: middle
    integer :: step, process, level

    call MPI_Init_thread(MPI_THREAD_FUNNELED, level)
    call MPI_Comm_rank(MPI_COMM_WORLD, process)

    tiles = rst_mpi_pencils(MPI_COMM_WORLD, [nx, ny], dims=[1, 2], halo=[1, 1])
    associate (i => tiles%first(1), m => tiles%last(1), j => tiles%first(2), n => tiles%last(2))
        allocate (u(i - 1:m + 1, j - 1:n + 1), source=0d0)
        if (i == 1) u(1, j:n) = 1000
        call rst_mpi_halo_plan(fill, u, tiles, periodic=[.true., .false.], partners_only=.true.)
        do step = 1, 200
            call rst_mpi_run(fill, u)
            u(i:m, j:n) = (u(i - 1:m - 1, j:n) + u(i + 1:m + 1, j:n) + u(i:m, j - 1:n - 1) + &
                           u(i:m, j + 1:n + 1) + 4*u(i:m, j:n))/8
        end do
    end associate

    lines = rst_mpi_slabs(MPI_COMM_WORLD, [ny, nx], dim=2)
    allocate (across(ny, lines%first(2):lines%last(2)))
    call rst_mpi_plan_create(turn, across, lines, u, tiles, dims=[2, 1])
    call rst_mpi_run(turn, across, u)

    middle = 0
    if (lines%last(2) == nx) middle = sum(across(:, nx))/ny
    call MPI_Allreduce(MPI_IN_PLACE, middle, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
    if (process == 0) print '(a, f7.3)', 'mean temperature of the last line:', middle

    call rst_mpi_plan_free(fill)
    call rst_mpi_plan_free(turn)
    call MPI_Finalize()
end program
