! Conversions and arithmetic, against the same Fortran statements. The numbers are small multiples
! of 1/8, so that no result depends on how a compiler rounds or fuses.
program arithmetic
    use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_quiet_nan
    use, intrinsic :: iso_fortran_env, only: int16, real32, real64
    use restride
    use testing
    implicit none
    type(rst_expr) :: x, y, z
    integer :: n(7, 5), m(7, 5), stat
    real(real32) :: a(7, 5)
    real(real64) :: b(5, 7)
    complex(real64) :: c(7, 5)
    character(200) :: errmsg

    x = rst_input(1)
    y = rst_input(2)
    z = rst_input(3)
    n = reshape(randoms(35, -40, 40), shape(n))
    m = reshape(randoms(35, 1, 6)*(2*randoms(35, 0, 1) - 1), shape(m))
    a = reshape(randoms(35, -99, 99), shape(a))/8.0
    b = reshape(randoms(35, -99, 99), shape(b))/8.0
    c = cmplx(a, n, real64)
    call mixed_types_follow_fortran()
    call logicals_of_any_kind_select()
    call axpby_reads_no_destination_when_beta_is_0()
    call what_fortran_refuses_is_refused()
    call finish()

contains

    subroutine mixed_types_follow_fortran()
        integer :: whole(7, 5)
        integer(int16) :: short(5, 7)
        real(real32) :: single(7, 5)
        real(real64) :: double(7, 5)
        complex(real64) :: both(7, 5)
        call rst_evaluate(whole, x/y, n, m)
        call check(all(whole == n/m), 'a quotient of integers is truncated')
        call rst_evaluate(single, -x*y - z, n, a, 3)
        call check(all(single == -n*a - 3), 'an integer takes the kind of a real')
        call rst_evaluate(double, cshift(x, 2) + transpose(y)/z, a, b, 4.0)
        call check(all(double == cshift(a, 2) + transpose(b)/4.0), 'the wider real wins')
        call rst_evaluate(both, rst_conjg(x)*y + rst_cmplx(z, real32), c, (2.0, -1.0), n)
        call check(all(both == conjg(c)*(2.0, -1.0) + n), 'complex numbers')
        call rst_evaluate(short, transpose(rst_int(x, int16)), c)
        call check(all(short == transpose(int(c, int16))), 'int truncates the real part')
        call rst_evaluate(single, rst_real(rst_max(rst_abs(rst_aimag(x)), rst_min(y, z)), real32), &
                          c, a, 5.0)
        call check(all(single == real(max(abs(aimag(c)), min(a, 5.0)), real32)), 'the intrinsics')
        call rst_evaluate(double, 'x.astype(float64) * 2 + y.T', a, b)
        call check(all(double == a*2 + transpose(b)), 'arithmetic in text')
    end subroutine

    subroutine logicals_of_any_kind_select()
        logical :: mask(7, 5), found(7, 5)
        real(real32) :: single(7, 5)
        mask = m > 0
        call rst_evaluate(found, x > y .and. .not. z .or. x == y, n, m, mask)
        call check(all(found .eqv. (n > m .and. .not. mask .or. n == m)), 'logic')
        call rst_evaluate(found, (x <= y .and. x /= y) .or. (x >= y .and. x < y), n, a)
        call check(all(found .eqv. n < a), 'comparisons')
        call rst_evaluate(single, rst_merge(x, y, z), a, -1.0, mask)
        call check(all(single == merge(a, -1.0, mask)), 'merge')
    end subroutine

    subroutine axpby_reads_no_destination_when_beta_is_0()
        real(real64) :: to(7, 5)
        complex(real64) :: adjoint(5, 7)
        to = ieee_value(1d0, ieee_quiet_nan)
        call rst_axpby(to, 2d0, b, 0d0)
        call check(all(to == 2*transpose(b)), 'a NaN in the destination is not read')
        call rst_axpby(to, -1d0, a, 0.5d0, dims=[1, 2])
        call check(all(to == transpose(b) - a), 'alpha and beta')
        adjoint = b
        call rst_axpby(adjoint, (0d0, 1d0), c, 1d0, conjugate=.true.)
        call check(all(adjoint == (0d0, 1d0)*conjg(transpose(c)) + b), 'the adjoint')
    end subroutine

    subroutine what_fortran_refuses_is_refused()
        real(real32) :: single(7, 5)
        call rst_evaluate(single, x + y, a, a(:, 1), stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, RST_ERROR_VALUE, 'shapes [7, 5] and [7] do not conform')
        call rst_evaluate(single, x + y, a, .true., stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, RST_ERROR_TYPE, 'an operand is 4-byte logical')
        call rst_evaluate(single, x*y, a, 2d0, stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, RST_ERROR_TYPE, 'the result is 8-byte real')
        call rst_evaluate(single, rst_real(x, 3), a, stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, RST_ERROR_TYPE, 'the kind is none')
        call rst_evaluate(single, 'concatenate([x, y])', a, m > 0, stat=stat, errmsg=errmsg)
        call check_failure(stat, errmsg, RST_ERROR_TYPE, '4-byte logical')
    end subroutine

end program
