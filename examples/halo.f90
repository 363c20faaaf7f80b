! Packs the halo of a 3-D field for its 26 neighbours in one call, and unpacks it in another.
! The field is periodic and is its own neighbour here. With MPI, each part of `outgoing` would be
! sent to one rank.
program halo
    use restride
    implicit none
    integer, parameter :: n(3) = [48, 40, 32], width = 2
    real(kind(1d0)), allocatable :: u(:, :, :), outgoing(:), incoming(:)
    type(rst_expr) :: field, buffer, faces
    type(rst_assignments) :: unpacking
    integer :: i, j, k, side(3), first(3), extent(3), used

    ! Describe both once. Positions count from 1, whatever bounds the array is declared with.
    field = rst_input(1)
    buffer = rst_input(2)
    used = 0
    do k = -1, 1
        do j = -1, 1
            do i = -1, 1
                side = [i, j, k]
                if (all(side == 0)) cycle
                extent = merge(n, width, side == 0)

                ! The interior cells on this side...
                first = 1 + merge(n, width, side == 1)
                faces = faces//rst_section(field, first, first + extent - 1)

                ! ...become the neighbour's ghost cells on the opposite side.
                first = first - side*n
                unpacking = unpacking//rst_assign( &
                            rst_section(field, first, first + extent - 1), &
                            reshape(rst_section(buffer, used + 1, used + product(extent)), extent))
                used = used + product(extent)
            end do
        end do
    end do

    allocate (u(1 - width:n(1) + width, 1 - width:n(2) + width, 1 - width:n(3) + width))
    allocate (outgoing(used), incoming(used))
    u = -1
    call random_number(u(1:n(1), 1:n(2), 1:n(3)))

    ! In a time loop only these three lines run. The first two calls also make the plans.
    call rst_evaluate(outgoing, faces, u)
    incoming(:) = outgoing
    call rst_update(u, unpacking, incoming)

    if (maxval(abs(u - u(wrapped(1), wrapped(2), wrapped(3)))) > 0) error stop 'a wrong ghost cell'
    print '(a, i0, a)', 'filled ', used, ' ghost cells'

contains

    function wrapped(dim)
        integer, intent(in) :: dim
        integer :: wrapped(n(dim) + 2*width), m
        wrapped = [(modulo(m - 1, n(dim)) + 1, m=1 - width, n(dim) + width)]
    end function

end program
