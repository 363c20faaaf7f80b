! Chains, assignments in place and text, against the same Fortran statements.
program chains
    use restride
    use testing
    implicit none
    type(rst_expr) :: x, y, z
    integer :: round

    x = rst_input(1)
    y = rst_input(2)
    z = rst_input(3)
    do round = 1, 500
        call a_random_chain_matches_the_intrinsics()
    end do
    call pads_have_five_modes()
    call sections_pack_and_assignments_follow_each_other()
    call text_has_numpys_meaning()
    call an_overlap_reads_everything_first()
    call a_kept_plan_serves_only_its_own_layout()
    call finish()

contains

    subroutine a_random_chain_matches_the_intrinsics()
        integer, allocatable :: a(:, :, :), expected(:, :, :), found(:, :, :)
        type(rst_expr) :: expr
        integer :: steps
        allocate (a, source=numbers(randoms(3, 1, 6)))
        allocate (expected, source=a)
        expr = x
        do steps = 1, between(2, 6)
            call take_a_step(expr, expected)
        end do
        allocate (found, source=0*expected - 1)
        call rst_evaluate(found, expr, a, -7)
        call check(all(found == expected), 'a random chain')
    end subroutine

    subroutine take_a_step(expr, a)
        type(rst_expr), intent(inout) :: expr
        integer, allocatable, intent(inout) :: a(:, :, :)
        integer, allocatable :: b(:, :, :)
        integer :: n(3), order(3), v(4), dim, k
        n = shape(a)
        dim = between(1, 3)
        k = between(-4, 4)
        select case (between(1, 7))
        case (1)
            expr = cshift(expr, k, dim)
            allocate (b, source=cshift(a, k, dim))
        case (2)
            expr = eoshift(expr, k/2, y, dim)
            allocate (b, source=eoshift(a, k/2, -7, dim))
        case (3)
            order = permutation(3)
            n = n(permutation(3))
            expr = reshape(expr, n, order=order)
            allocate (b, source=reshape(a, n, order=order))
        case (4)
            k = between(1, n(2))
            expr = spread(transpose(rst_subscript(expr, k, 2)), dim, 3)
            allocate (b, source=spread(transpose(a(:, k, :)), dim, 3))
        case (5)
            v = randoms(4, 1, n(3))
            expr = rst_subscript(expr, v, dim=3)
            allocate (b(n(1), n(2), 4), source=a(:, :, v))
        case (6)
            expr = rst_section(expr, n(1), 1, -2)
            allocate (b((n(1) + 1)/2, n(2), n(3)), source=a(n(1):1:-2, :, :))
        case default
            expr = rst_join(expr, cshift(expr, 1), 2)
            allocate (b(n(1), 2*n(2), n(3)))
            b(:, :n(2), :) = a
            b(:, n(2) + 1:, :) = cshift(a, 1)
        end select
        call move_alloc(b, a)
    end subroutine

    subroutine pads_have_five_modes()
        integer :: line(6), grid(3, 4)
        call rst_evaluate(line, rst_pad(x, [2], [1]), [1, 2, 3])
        call check(all(line == [0, 0, 1, 2, 3, 0]), 'a pad of zeros')
        call rst_evaluate(line, rst_pad(x, [2], [1], RST_PAD_EDGE), [1, 2, 3])
        call check(all(line == [1, 1, 1, 2, 3, 3]), 'edge')
        call rst_evaluate(line, rst_pad(x, [2], [1], RST_PAD_REFLECT), [1, 2, 3])
        call check(all(line == [3, 2, 1, 2, 3, 2]), 'reflect')
        call rst_evaluate(line, rst_pad(x, [2], [1], RST_PAD_SYMMETRIC), [1, 2, 3])
        call check(all(line == [2, 1, 1, 2, 3, 3]), 'symmetric')
        call rst_evaluate(line, rst_pad(x, [2], [1], RST_PAD_WRAP), [1, 2, 3])
        call check(all(line == [2, 3, 1, 2, 3, 1]), 'wrap')
        call rst_evaluate(grid, rst_pad(x, [1, 0], [0, 2], boundary=y), &
                          reshape([1, 2, 3, 4], [2, 2]), 9)
        call check(all([grid] == [9, 1, 2, 9, 3, 4, 9, 9, 9, 9, 9, 9]), 'a pad with a boundary')
    end subroutine

    subroutine sections_pack_and_assignments_follow_each_other()
        integer :: a(4, 5, 2), expected(4, 5, 2), buffer(18), op, v(3), corners(2, 2, 2)
        type(rst_expr) :: packed
        type(rst_assignments) :: fill
        a = numbers(shape(a))
        packed = packed//rst_subscript(x, 2)//rst_subscript(x, 5, dim=2)
        call rst_evaluate(buffer, packed, a)
        call check(all(buffer == [a(2, :, :), a(:, 5, :)]), '// is an array constructor')
        call rst_evaluate(corners, rst_subscript(rst_subscript(x, y, 1), z, 2), a, [4, 1], [1, 5])
        call check(all(corners == a([4, 1], [1, 5], :)), 'two vector subscripts')

        expected = a
        call rst_update(a, fill)
        call check(all(a == expected), 'no assignments change nothing')
        expected(1, :, :) = expected(3, :, :)
        expected(:, 1, :) = expected(:, 4, :)
        expected(4, :, :) = -1
        fill = rst_assign(rst_subscript(x, 1), rst_subscript(x, 3)) &
               //rst_assign(rst_subscript(x, 1, 2), rst_subscript(x, 4, 2)) &
               //rst_assign(rst_subscript(x, 4), y)
        call rst_update(a, fill, -1)
        call check(all(a == expected), 'an assignment sees the one before')

        do op = RST_OP_SET, RST_OP_MAX
            v = [5, 5, 5]
            call rst_scatter(v, [7, 2], [3, 3], op=op)
            call check(all(v == [5, 5, dot_product([2, 14, 70, 2, 7], merge(1, 0, &
                       op == [RST_OP_SET, RST_OP_ADD, RST_OP_MULTIPLY, RST_OP_MIN, RST_OP_MAX]))]), &
                       'a repeated subscript combines')
        end do
    end subroutine

    subroutine text_has_numpys_meaning()
        integer :: a(2, 3), b(3, 2), line(6)
        character(40) :: padded
        a = reshape([1, 2, 3, 4, 5, 6], shape(a))
        padded = 'roll(x, -1, axis=1).T'
        call rst_evaluate(b, padded, a)
        call check(all(b == transpose(cshift(a, 1, 2))), 'axis 1 is dimension 2')
        call rst_evaluate(line, 'x.ravel()', a)
        call check(all(line == [transpose(a)]), 'text flattens in row-major order')
        call rst_evaluate(line(:2), 'x[1, i]', x=a, i=[2, 0])
        call check(all(line(:2) == a(2, [3, 1])), 'keywords name the arrays')
        call rst_update(a, 'at(grid)[:, column].set(0)', 1, names='grid, column')
        call check(all([a] == [1, 2, 0, 0, 5, 6]), 'text in place, with names')
    end subroutine

    subroutine an_overlap_reads_everything_first()
        integer, target :: a(50, 50)
        integer, pointer :: same(:, :)
        integer :: before(50, 50)
        a = reshape(numbers([50, 50, 1]), shape(a))
        before = a
        call rst_update(a, rst_assign(x, transpose(x)))
        call check(all(a == transpose(before)), 'a transposition in place')
        same => a
        call rst_transpose(a, same)
        call check(all(a == before), 'a transposition onto itself')
    end subroutine

    ! Twice through more plans than are kept, with calls that differ in one thing only.
    subroutine a_kept_plan_serves_only_its_own_layout()
        integer :: a(600), b(3), pass, k
        real :: reals(3)
        a = [(k, k=1, size(a))]
        do pass = 1, 2
            do k = 1, 200
                call rst_cshift(b, a(1:1 + 2*k:k), 1)
                call check(all(b == [1 + k, 1 + 2*k, 1]), 'another stride')
                call rst_gather(b, a, [k, 600, k + pass])
                call check(all(b == [k, 600, k + pass]), 'other subscripts')
                call rst_eoshift(b, a(:3), 2, k)
                call rst_eoshift(reals, [1.0, 2.0, 3.0], 2, real(k))
                call check(all(b == [3, k, k] .and. nint(reals) == b), 'another boundary')
            end do
        end do
    end subroutine

end program
