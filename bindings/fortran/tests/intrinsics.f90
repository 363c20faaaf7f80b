! Each operation gives what the intrinsic gives, on seeded random shapes, empty ones too.
program intrinsics
    use, intrinsic :: iso_fortran_env, only: int8, int16, int64
    use restride
    use testing
    implicit none
    integer :: round, n(3), dim
    integer, allocatable :: a(:, :, :), b(:, :, :)

    do round = 1, 300
        n = randoms(3, merge(0, 1, mod(round, 5) == 0), merge(40, 6, mod(round, 16) == 1))
        dim = between(1, 3)
        allocate (a, source=numbers(n))
        allocate (b, source=-a)
        call transposes()
        call shifts()
        call spreads()
        call reshapes()
        call vector_subscripts()
        call sections()
        deallocate (a, b)
    end do
    call finish()

contains

    subroutine transposes()
        integer :: matrix(n(1), n(2)), turned(n(2), n(1)), dims(3), order(3)
        integer, allocatable :: c(:, :, :)
        matrix = reshape(a, shape(matrix), pad=[7])
        call rst_transpose(turned, matrix)
        call check(all(turned == transpose(matrix)), 'transpose')

        dims = permutation(3)
        order(dims) = [1, 2, 3]
        allocate (c(n(dims(1)), n(dims(2)), n(dims(3))), source=0)
        call rst_transpose(c, a, dims)
        call check(all(c == reshape(a, shape(c), order=order)), 'transpose with dims')
    end subroutine

    subroutine shifts()
        integer :: shift, across(2)
        integer, allocatable :: each(:, :), edges(:, :)
        shift = between(-2*n(dim) - 1, 2*n(dim) + 1)
        across = pack(n, [1, 2, 3] /= dim)
        allocate (each(across(1), across(2)), edges(across(1), across(2)))
        each = reshape(randoms(size(each), -2*n(dim) - 1, 2*n(dim) + 1), across)
        edges = reshape(randoms(size(each), -999, -1), across)

        call rst_cshift(b, a, shift, dim)
        call check(all(b == cshift(a, shift, dim)), 'cshift')
        call rst_cshift(b, a, each, dim)
        if (size(a) > 0) call check(all(b == cshift(a, each, dim)), 'cshift by an array')
        call rst_evaluate(b, cshift(rst_input(1), rst_input(2), dim), a, int(shift, int64))
        call check(all(b == cshift(a, shift, dim)), 'cshift by a scalar input')

        call rst_eoshift(b, a, shift, dim=dim)
        call check(all(b == eoshift(a, shift, dim=dim)), 'eoshift')
        call rst_eoshift(b, a, shift, -5, dim)
        call check(all(b == eoshift(a, shift, -5, dim)), 'eoshift with a boundary')
        call rst_eoshift(b, a, shift, edges, dim)
        call check(all(b == eoshift(a, shift, edges, dim)), 'eoshift with a boundary array')
        call rst_eoshift(b, a, each, dim=dim)
        call check(all(b == eoshift(a, each, dim=dim)), 'eoshift by an array')
        call rst_eoshift(b, a, each, edges, dim)
        call check(all(b == eoshift(a, each, edges, dim)), 'eoshift with both arrays')
    end subroutine

    subroutine spreads()
        integer, allocatable :: expected(:, :, :, :), c(:, :, :, :)
        integer :: new, copies, line(n(1))
        new = between(1, 4)
        copies = between(0, 5)
        allocate (expected, source=spread(a, new, copies))
        allocate (c, source=-expected)
        call rst_spread(c, a, new)
        call check(all(c == expected), 'spread')
        call rst_spread(line, round, 1)
        call check(all(line == round), 'spread of a scalar')
    end subroutine

    subroutine reshapes()
        integer, allocatable :: c(:, :, :, :)
        integer :: m(4), order(4), pad(2, 3)
        order = permutation(4)
        m(permutation(4)) = [n(1), n(2)*n(3), 1, 1]
        if (mod(round, 2) == 0) m(permutation(4)) = [n, 1]
        allocate (c(m(1), m(2), m(3), m(4)), source=0)
        call rst_reshape(c, a)
        call check(all(c == reshape(a, m)), 'reshape')
        call rst_reshape(c, a, order=order)
        call check(all(c == reshape(a, m, order=order)), 'reshape with order')

        m = randoms(4, 1, 5)
        pad = reshape(randoms(6, -99, -1), [2, 3])
        deallocate (c)
        allocate (c(m(1), m(2), m(3), m(4)), source=0)
        call rst_reshape(c, a, pad, order)
        call check(all(c == reshape(a, m, pad, order)), 'reshape that cuts or pads')
    end subroutine

    subroutine vector_subscripts()
        integer, allocatable :: v(:), picked(:, :, :), c(:, :, :)
        integer :: k
        k = between(0, merge(90, 0, n(dim) > 0))
        allocate (v, source=randoms(k, 1, n(dim)))
        if (dim == 1) allocate (picked(k, n(2), n(3)), source=a(v, :, :))
        if (dim == 2) allocate (picked(n(1), k, n(3)), source=a(:, v, :))
        if (dim == 3) allocate (picked(n(1), n(2), k), source=a(:, :, v))
        allocate (c, source=-picked)
        if (mod(round, 6) == 0) call rst_gather(c, a, int(v, int8), dim)
        if (mod(round, 6) == 1) call rst_gather(c, a, int(v, int16), dim)
        if (mod(round, 6) == 2) call rst_gather(c, a, int(v, int64), dim)
        if (mod(round, 6) == 3) call rst_evaluate(c, rst_subscript(rst_input(1), v, dim), a)
        if (mod(round, 6) >= 4) call rst_gather(c, a, v, dim)
        call check(all(c == picked), 'vector subscripts')

        picked(:, :, :) = numbers(shape(picked))
        b(:, :, :) = a
        call rst_scatter(b, picked, v, dim)
        call rst_scatter(b, picked, v, dim, RST_OP_ADD)
        call check(all(b == scattered(scattered(a, picked, v, 0), picked, v, 1)), 'scatters')
    end subroutine

    ! `kept` is 1 for a sum, and 0 for an assignment.
    function scattered(before, values, v, kept) result(after)
        integer, intent(in) :: before(:, :, :), values(:, :, :), v(:), kept
        integer :: after(n(1), n(2), n(3)), k
        after = before
        do k = 1, size(v)
            if (dim == 1) after(v(k), :, :) = kept*after(v(k), :, :) + values(k, :, :)
            if (dim == 2) after(:, v(k), :) = kept*after(:, v(k), :) + values(:, k, :)
            if (dim == 3) after(:, :, v(k)) = kept*after(:, :, v(k)) + values(:, :, k)
        end do
    end function

    subroutine sections()
        integer :: f(3), l(3), s(3), d
        integer, allocatable :: expected(:, :, :), c(:, :, :), whole(:, :, :)
        if (size(a) == 0) return
        do d = 1, 3
            f(d) = between(1, n(d))
            l(d) = between(1, n(d))
            s(d) = between(1, 3)*merge(1, -1, f(d) <= l(d))
        end do
        if (mod(round, 7) == 0) s(2) = -s(2)
        expected = a(f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3))
        allocate (c, source=-expected)
        call rst_evaluate(c, rst_section(rst_input(1), f, l, s), a)
        call check(all(c == expected), 'rst_section')

        allocate (whole, source=b)
        whole(f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3)) = cshift(expected, 1, dim)
        call rst_cshift(b(f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3)), &
                        a(f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3)), 1, dim)
        call check(all(b == whole), 'sections as arguments')
    end subroutine

end program
