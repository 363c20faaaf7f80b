! A bad call names its cause in Fortran's words, and changes nothing.
! With an argument, it makes one such call without `stat`.
program errors
    use restride
    use testing
    implicit none
    integer :: a(3, 4), b(3, 4), line(40), v(40), stat
    character(200) :: errmsg
    type(rst_expr) :: x, y, undefined
    type(rst_queue) :: queue

    a = 1
    b = 2
    line = 3
    x = rst_input(1)
    y = rst_input(2)
    if (command_argument_count() > 0) call rst_transpose(b, a)

    errmsg = 'untouched'
    call rst_copy(a, a + 0, stat=stat, errmsg=errmsg)
    call check(stat == RST_OK .and. errmsg == 'untouched', 'success leaves errmsg alone')
    call rst_transpose(b, a, stat=stat, errmsg=errmsg(:10))
    call check(stat == RST_ERROR_VALUE .and. errmsg == 'the result', 'errmsg is cut to fit')

    call refused(transpose(x), RST_ERROR_VALUE, &
                 'the result has shape [4, 3], but the destination has shape [3, 4]')
    call refused(cshift(x, 1, 3), RST_ERROR_AXIS, 'cshift: dim is 3, but the array has rank 2')
    call refused(eoshift(x, 1, dim=0), RST_ERROR_AXIS, 'eoshift: dim is 0')
    call refused(spread(x, 4, 2), RST_ERROR_AXIS, 'spread: dim is 4, but the result has rank 3')
    call refused(cshift(x, x), RST_ERROR_VALUE, 'cshift: shift has shape [3, 4], not [4]')
    call refused(cshift(x, y), RST_ERROR_TYPE, 'the shifts must be integers')
    call refused(eoshift(x, 1, y), RST_ERROR_TYPE, &
                 'eoshift: boundary is 4-byte real, but the array is 4-byte integer')
    call refused(eoshift(x, 1, x, 2), RST_ERROR_VALUE, 'boundary has shape [3, 4], not [3]')
    call refused(transpose(x, [1, 1]), RST_ERROR_VALUE, 'no permutation of 1 to 2')
    call refused(transpose(x, [2, 1, 3]), RST_ERROR_VALUE, 'no permutation of 1 to 2')
    call refused(reshape(x, [3, 4], order=[0, 1]), RST_ERROR_VALUE, 'no permutation of 1 to 2')
    call refused(reshape(x, [5, 3]), RST_ERROR_VALUE, 'has 15 elements, but the source has 12')
    call refused(reshape(x, [-1, 3]), RST_ERROR_VALUE, 'the shape is negative')
    call refused(reshape(x, [5, 3], y), RST_ERROR_TYPE, 'pad is 4-byte real')
    call refused(rst_section(x, 2, 5, dim=2), RST_ERROR_INDEX, '2:5 is outside 1:4 in dimension 2')
    call refused(rst_section(x, [0, 1], [2, 9]), RST_ERROR_INDEX, 'outside 1:3 in dimension 1')
    call refused(rst_section(x, 1, 2, 0), RST_ERROR_VALUE, 'the stride of dimension 1 is 0')
    call refused(rst_section(x, [1], [2]), RST_ERROR_VALUE, 'size 1, but the array has rank 2')
    call refused(rst_subscript(x, [1, 0, 2]), RST_ERROR_INDEX, 'subscript 0, element 2')
    call refused(rst_subscript(x, transpose(x)), RST_ERROR_TYPE, 'as they were passed')
    call refused(rst_pad(x, [0, -1], [0, 1]), RST_ERROR_VALUE, 'dimension 2 is negative')
    call refused(rst_pad(x, [0, 0], [0, 0], RST_PAD_WRAP, y), RST_ERROR_VALUE, 'RST_PAD_CONSTANT')
    call refused(rst_join(x, transpose(x)), RST_ERROR_VALUE, '[3, 4] and [4, 3] do not join')
    call refused(x//y, RST_ERROR_TYPE, 'the second array is 4-byte real')
    call refused(y, RST_ERROR_TYPE, 'the result is 4-byte real, but the destination is 4-byte int')
    call refused(rst_input(3), RST_ERROR_VALUE, 'the call has no array 3')
    call refused(rst_input(-9), RST_ERROR_VALUE, 'the call has no array -9')
    call refused(cshift(undefined, 1), RST_ERROR_VALUE, 'has not been given a value')

    call a_bad_subscript_stops_the_whole_scatter(0)
    call a_bad_subscript_stops_the_whole_scatter(41)
    call a_bad_subscript_stops_the_whole_scatter(-huge(0))
    call rst_scatter(b, a, [1, 2], stat=stat, errmsg=errmsg)
    call check_failure(stat, errmsg, RST_ERROR_VALUE, 'the source has shape [3, 4], but the dest')
    call rst_update(b, rst_assign(y, x), a, stat=stat, errmsg=errmsg)
    call check_failure(stat, errmsg, RST_ERROR_VALUE, 'assign')
    call rst_evaluate(b, 'x[', a, stat=stat, errmsg=errmsg)
    call check_failure(stat, errmsg, RST_ERROR_SYNTAX, '^')
    call rst_evaluate(b, 'x.T', a, stat=stat, errmsg=errmsg)
    call check_failure(stat, errmsg, RST_ERROR_VALUE, 'the result has shape [4, 3]')
    call rst_evaluate(b, 'x[y]', a, [0, 1, 3], stat=stat, errmsg=errmsg)
    call check_failure(stat, errmsg, RST_ERROR_INDEX, 'index 3')
    call rst_evaluate(b, 'u', a, a, names='u', stat=stat, errmsg=errmsg)
    call check_failure(stat, errmsg, RST_ERROR_VALUE, 'more arrays than names')
    call rst_evaluate(b, 'u', a, names='u v', stat=stat, errmsg=errmsg)
    call check_failure(stat, errmsg, RST_ERROR_VALUE, 'more names than arrays')
    call rst_queue_create(queue, 'cpu:99', stat, errmsg)
    call check_failure(stat, errmsg, RST_ERROR_NO_DEVICE, 'cpu:99')
    call an_assumed_size_is_refused(b, a)
    call check(all(b == 2), 'no failure changed the destination')
    call finish()

contains

    subroutine refused(expr, expected, message)
        type(rst_expr), intent(in) :: expr
        integer, intent(in) :: expected
        character(*), intent(in) :: message
        call rst_evaluate(b, expr, a, 1.5, stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, expected, message)
    end subroutine

    subroutine a_bad_subscript_stops_the_whole_scatter(bad)
        integer, intent(in) :: bad
        v = 40
        v(17) = bad
        call rst_scatter(line, 0, v, stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, RST_ERROR_INDEX, &
                           'element 17 of the subscripts, is outside 1:40 in dimension 1')
        call check(all(line == 3), 'nothing is scattered')
    end subroutine

    subroutine an_assumed_size_is_refused(to, from)
        integer :: to(3, *), from(3, *)
        call rst_copy(to, from, stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, RST_ERROR_VALUE, 'assumed size')
        call rst_copy(to(:, :4), from, stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, RST_ERROR_VALUE, 'shape')
    end subroutine

end program
