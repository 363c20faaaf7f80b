! Any type, any rank and any section goes to the library as it is.
program arrays
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: int8, int16, int64, real64
    use restride
    use testing
    implicit none
    integer, parameter :: grid(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    integer, parameter :: shifted(3, 2) = transpose(eoshift(grid, 1, dim=2))
    integer, parameter :: widest = selected_real_kind(16)
    type(rst_expr) :: chain

    chain = transpose(eoshift(rst_input(1), 1, dim=2))
    call numbers_of_each_kind_move()
    call logicals_and_characters_have_their_default_boundaries()
    call derived_types_and_their_components_move()
    call ranks_go_from_0_to_15()
    call a_section_is_not_copied()
    call a_queue_runs_on_its_own_memory()
    call threads_share_plans()
    call finish()

contains

    subroutine numbers_of_each_kind_move()
        integer(int8) :: i1(3, 2)
        integer(int16) :: i2(3, 2)
        integer(int64) :: i8(3, 2)
        real :: r4(3, 2)
        real(real64) :: r8(3, 2)
        real(widest) :: wide(3, 2)
        complex :: c4(3, 2)
        complex(real64) :: c8(3, 2)
        call rst_evaluate(i1, chain, int(grid, int8))
        call rst_evaluate(i2, chain, int(grid, int16))
        call rst_evaluate(i8, chain, int(grid, int64))
        call check(all(i1 == shifted .and. i2 == shifted .and. i8 == shifted), 'integers')
        call rst_evaluate(r4, chain, real(grid))
        call rst_evaluate(r8, chain, real(grid, real64))
        call rst_evaluate(wide, chain, real(grid, widest))
        call check(all(nint(r4) == shifted .and. nint(r8) == shifted .and. nint(wide) == shifted), &
                   'reals')
        call rst_evaluate(c4, chain, cmplx(grid, -grid))
        call rst_evaluate(c8, chain, cmplx(grid, -grid, real64))
        call check(all(nint(aimag(c4)) == -shifted .and. nint(real(c8)) == shifted), 'complex')
        call rst_scatter(c8, c8(1, 1)*2, [2, 2], op=RST_OP_ADD)
        call check(all(nint(aimag(c8(2, :))) == -shifted(2, :) - 12), 'complex sums')
    end subroutine

    subroutine logicals_and_characters_have_their_default_boundaries()
        logical :: flags(3, 2)
        logical(c_bool) :: small(3, 2)
        character(3) :: words(3), found(3), edge
        call rst_evaluate(flags, chain, grid > 3)
        call rst_evaluate(small, chain, logical(grid > 3, c_bool))
        call check(all((flags .eqv. shifted > 3) .and. (flags .eqv. small)), 'logicals')
        words = ['one', 'two', 'six']
        edge = 'end'
        call rst_eoshift(found, words, -1)
        call check(all(found == eoshift(words, -1)), 'characters')
        call rst_eoshift(found, words, 2, edge)
        call check(all(found == eoshift(words, 2, edge)), 'characters with a boundary')
    end subroutine

    subroutine derived_types_and_their_components_move()
        type particle
            real(real64) :: mass
            integer :: id
            character(5) :: name
        end type
        type(particle) :: before(4), after(4)
        integer :: ids(4), n
        before = [(particle(n, n, 'p'), n=1, 4)]
        call rst_eoshift(after, before, 1, particle(0, -1, 'none'))
        call check(all(after%id == [2, 3, 4, -1]) .and. after(4)%name == 'none', 'a derived type')
        call rst_cshift(ids, before%id, 1)
        call rst_cshift(after%id, ids, 1)
        call check(all(after%id == [3, 4, 1, 2]) .and. after(4)%name == 'none', 'a component')
    end subroutine

    subroutine ranks_go_from_0_to_15()
        integer, dimension(2, 1, 3, 1, 1, 2, 1, 1, 1, 2, 1, 1, 3, 1, 2) :: a
        integer :: b(2, 1, 3, 1, 1, 2, 1, 1, 1, 2, 1, 1, 3, 1, 2), scalar, n, offset(-3:1, 7:8)
        a = reshape([(n, n=1, size(a))], shape(a))
        call rst_transpose(b, a)
        call check(all([b] == [reshape([a], [2, 3, 2, 2, 3, 2], order=[6, 5, 4, 3, 2, 1])]), &
                   'rank 15')
        offset = reshape([(n, n=1, 10)], [5, 2])
        call rst_gather(scalar, offset(:, 8), 1)
        call check(scalar == offset(-3, 8), 'subscripts count from 1 whatever the bounds')
        call rst_copy(offset(::2, :), 0)
        call check(all([offset] == [0, 2, 0, 4, 0, 0, 7, 0, 9, 0]), 'a scalar fills')
    end subroutine

    ! No array here has memory of its size, so a copy could not be made.
    subroutine a_section_is_not_copied()
        integer, target :: memory(64)
        integer, pointer :: a(:, :, :)
        integer :: corner(3, 2), n
        memory = [(n, n=1, size(memory))]
        call c_f_pointer(c_loc(memory), a, [8_int64, 2_int64**40, 2_int64])
        call rst_evaluate(corner, rst_section(rst_input(1), [1, 2], [3, 3]), a(1:8:2, :, 1))
        call check(all([corner] == [9, 11, 13, 17, 19, 21]), 'a section is read where it is')
        call rst_update(a(8:1:-3, :, 1), rst_assign(rst_subscript(rst_input(1), 1, 2), &
                                                    rst_input(2)), 0)
        call check(all(memory(:9) == [1, 0, 3, 4, 0, 6, 7, 0, 9]), 'and written where it is')
    end subroutine

    ! On the device that the first argument selects.
    subroutine a_queue_runs_on_its_own_memory()
        type(rst_queue) :: queue
        type(c_ptr) :: address
        integer, pointer :: on_device(:, :)
        integer :: found(3, 2)
        character(40) :: selector
        call get_command_argument(1, selector)
        if (selector == '') selector = 'cpu'
        call rst_queue_create(queue, selector)
        call rst_malloc(queue, RST_MEMORY_DEVICE, c_sizeof(found), address)
        call c_f_pointer(address, on_device, [3, 2])
        call rst_evaluate(on_device, chain, grid, queue=queue)
        call rst_gather(found, on_device, [3, 1, 2], queue=queue)
        call check(all(found == shifted([3, 1, 2], :)), 'a round trip through device memory')
        call rst_free(queue, address)
        call rst_queue_release(queue)
        call check(.not. c_associated(queue%handle), 'a released queue is null')
    end subroutine

    subroutine threads_share_plans()
        integer :: a(300), b(300), n, k, wrong
        a = [(n, n=1, size(a))]
        wrong = 0
        !$omp parallel do private(b, k) reduction(+:wrong) num_threads(4) schedule(static, 1)
        do n = 1, 2000
            k = mod(n/4, 150)
            call rst_cshift(b, a, k)
            if (any(b /= cshift(a, k))) wrong = wrong + 1
        end do
        call check(wrong == 0, 'threads')
    end subroutine

end program
