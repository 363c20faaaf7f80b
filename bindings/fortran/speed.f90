! Times the module beside the compiler's intrinsics, on arrays of real(8) that exist beforehand.
! usage: speed [SECONDS FOR EACH TIMING]
program speed
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use restride
    implicit none
    integer, parameter :: n = 200, m = 2800, small = 8
    character(*), parameter :: cases(*) = [character(48) :: &
        'transpose(a), 2800 x 2800', &
        'transpose(a(:200, :200))', &
        'reshape(u, shape(u), order=[3, 1, 2]), 200^3', &
        'cshift(u, 1, dim=1)', &
        'cshift(u, 1, dim=3)', &
        'cshift(a, shifts, dim=1)', &
        'eoshift(u, -1, dim=2)', &
        'spread(u(:, :, 1), 2, 200)', &
        'a(:, v), random', &
        'a(v, :), random', &
        'b(:, v) = a, a permutation', &
        'transpose(cshift(cshift(a, 5, 1), 5, 2))', &
        'the six faces of u, into one buffer', &
        'transpose(a(:8, :8))']
    real(real64), allocatable :: a(:, :), b(:, :), u(:, :, :), w(:, :, :), faces(:), expected(:)
    real(real64) :: seconds, theirs, ours, logs
    integer :: v(m), shuffle(m), which, k
    type(rst_expr) :: x, turned, packed
    character(20) :: argument

    seconds = 0.3
    call get_command_argument(1, argument)
    if (argument /= '') read (argument, *) seconds
    allocate (a(m, m), b(m, m), u(n, n, n), w(n, n, n), faces(6*n*n))
    call random_number(a)
    call random_number(u)
    v = 1 + int(a(:, 1)*m)
    shuffle = [(1 + mod(k*1009, m), k=1, m)]
    x = rst_input(1)
    turned = transpose(cshift(cshift(x, 5, 1), 5, 2))
    do k = 1, 3
        packed = packed//rst_subscript(x, 1, k)//rst_subscript(x, n, k)
    end do

    print '(a, t49, 3a14)', 'case', 'intrinsic, us', 'restride, us', 'speed-up'
    logs = 0
    do which = 1, size(cases)
        theirs = time_of(.false.)
        expected = [b, w, faces]
        ours = time_of(.true.)
        if (maxval(abs([b, w, faces] - expected)) > 0) error stop 'wrong: '//cases(which)
        print '(a, 3f14.2)', cases(which), theirs*1e6, ours*1e6, theirs/ours
        if (which < size(cases)) logs = logs + log(theirs/ours)
    end do
    print '(a, f0.2)', 'Geometric mean of the speed-ups, without the last: ', &
        exp(logs/(size(cases) - 1))

contains

    ! The least of several batches. The first run, which plans and warms, counts for nothing.
    real(real64) function time_of(with_restride) result(least)
        logical, intent(in) :: with_restride
        real(real64) :: start, spent
        integer :: batch, runs, run
        b = 0
        w = 0
        faces = 0
        runs = 1
        least = huge(least)
        do batch = 0, 6
            start = now()
            do run = 1, runs
                if (with_restride) call run_restride()
                if (.not. with_restride) call run_intrinsic()
            end do
            spent = (now() - start)/runs
            if (batch == 1) runs = ceiling(seconds/5/max(spent, 1e-7_real64))
            if (batch > 1) least = min(least, spent)
        end do
    end function

    real(real64) function now()
        integer(int64) :: count, rate
        call system_clock(count, rate)
        now = real(count, real64)/rate
    end function

    subroutine run_intrinsic()
        select case (which)
        case (1); b(:, :) = transpose(a)
        case (2); b(:n, :n) = transpose(a(:n, :n))
        case (3); w(:, :, :) = reshape(u, shape(u), order=[3, 1, 2])
        case (4); w(:, :, :) = cshift(u, 1, dim=1)
        case (5); w(:, :, :) = cshift(u, 1, dim=3)
        case (6); b(:, :) = cshift(a, v, dim=1)
        case (7); w(:, :, :) = eoshift(u, -1, dim=2)
        case (8); w(:, :, :) = spread(u(:, :, 1), 2, n)
        case (9); b(:, :) = a(:, v)
        case (10); b(:, :) = a(v, :)
        case (11); b(:, shuffle) = a
        case (12); b(:, :) = transpose(cshift(cshift(a, 5, 1), 5, 2))
        case (13)
            faces(:) = [u(1, :, :), u(n, :, :), u(:, 1, :), u(:, n, :), u(:, :, 1), u(:, :, n)]
        case (14); b(:small, :small) = transpose(a(:small, :small))
        end select
    end subroutine

    subroutine run_restride()
        select case (which)
        case (1); call rst_transpose(b, a)
        case (2); call rst_transpose(b(:n, :n), a(:n, :n))
        case (3); call rst_reshape(w, u, order=[3, 1, 2])
        case (4); call rst_cshift(w, u, 1, dim=1)
        case (5); call rst_cshift(w, u, 1, dim=3)
        case (6); call rst_cshift(b, a, v, dim=1)
        case (7); call rst_eoshift(w, u, -1, dim=2)
        case (8); call rst_spread(w, u(:, :, 1), 2)
        case (9); call rst_gather(b, a, v, dim=2)
        case (10); call rst_gather(b, a, v, dim=1)
        case (11); call rst_scatter(b, a, shuffle, dim=2)
        case (12); call rst_evaluate(b, turned, a)
        case (13); call rst_evaluate(faces, packed, u)
        case (14); call rst_transpose(b(:small, :small), a(:small, :small))
        end select
    end subroutine

end program
