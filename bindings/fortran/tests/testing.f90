! What the tests share: checks that are counted, and seeded random integers.
module testing
    use, intrinsic :: iso_fortran_env, only: error_unit, int64
    implicit none
    private
    public :: check, check_failure, finish, between, randoms, permutation, numbers

    integer :: checks = 0, failures = 0
    integer(int64) :: state = 20260101

contains

    subroutine check(holds, sentence)
        logical, intent(in) :: holds
        character(*), intent(in) :: sentence
        checks = checks + 1
        if (holds) return
        failures = failures + 1
        write (error_unit, '(a, i0, 2a)') 'check ', checks, ' failed: ', sentence
    end subroutine

    subroutine check_failure(stat, errmsg, expected, message)
        integer, intent(in) :: stat, expected
        character(*), intent(in) :: errmsg, message
        call check(stat == expected .and. index(errmsg, message) > 0, &
                   'expected "'//message//'", got "'//trim(errmsg)//'"')
    end subroutine

    subroutine finish()
        print '(i0, a, i0, a)', checks, ' checks, ', failures, ' failed'
        if (failures > 0 .or. checks == 0) error stop 1
    end subroutine

    integer function between(low, high)
        integer, intent(in) :: low, high
        state = mod(state*48271, 2147483647_int64)
        between = low + int(mod(state/16, int(high - low + 1, int64)))
    end function

    function randoms(count, low, high)
        integer, intent(in) :: count, low, high
        integer :: randoms(count), n
        do n = 1, count
            randoms(n) = between(low, high)
        end do
    end function

    function permutation(count)
        integer, intent(in) :: count
        integer :: permutation(count), n, other
        do n = 1, count
            other = between(1, n)
            if (other < n) permutation(n) = permutation(other)
            permutation(other) = n
        end do
    end function

    ! 1, 2, 3, ... in array element order
    pure function numbers(extents)
        integer, intent(in) :: extents(3)
        integer :: numbers(extents(1), extents(2), extents(3)), n
        numbers = reshape([(n, n=1, product(extents))], extents)
    end function

end module
