! The markers of <jobwatt/jobwatt.h> for Fortran 2003 and later.
! Compiled modules suit only one compiler, so this file is compiled with the program that uses it.
module jobwatt
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_int, c_int32_t, c_int64_t, &
                                         c_null_char, c_null_ptr, c_ptr
  implicit none
  private

  public :: jobwatt_region_get, jobwatt_begin, jobwatt_end
  public :: jobwatt_counter_get, jobwatt_add, jobwatt_set, jobwatt_measured
  public :: jobwatt_worker_register, jobwatt_poll, jobwatt_worker_unregister

  integer(c_int), parameter, public :: JOBWATT_INT32 = 0, JOBWATT_INT64 = 1
  integer(c_int), parameter, public :: JOBWATT_FLOAT = 2, JOBWATT_DOUBLE = 3

  type, bind(c), public :: jobwatt_region
    integer(c_int32_t) :: id = 0
  end type

  type, bind(c), public :: jobwatt_counter
    integer(c_int32_t) :: id = 0
  end type

  type, bind(c), public :: jobwatt_worker
    type(c_ptr) :: asked = c_null_ptr
  end type

  interface
    type(jobwatt_region) function region_get(name) bind(c, name="jobwatt_region_get")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function

    type(jobwatt_counter) function counter_get(name, of_type) bind(c, name="jobwatt_counter_get")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: of_type
    end function

    integer(c_int) function is_measured() bind(c, name="jobwatt_is_measured")
      import
    end function

    subroutine jobwatt_begin(region) bind(c, name="jobwatt_region_begin")
      import
      type(jobwatt_region), value :: region
    end subroutine

    subroutine jobwatt_end(region) bind(c, name="jobwatt_region_end")
      import
      type(jobwatt_region), value :: region
    end subroutine

    type(jobwatt_worker) function jobwatt_worker_register(core) bind(c)
      import
      integer(c_int), value :: core
    end function

    subroutine jobwatt_poll(worker) bind(c, name="jobwatt_worker_poll")
      import
      type(jobwatt_worker), value :: worker
    end subroutine

    subroutine jobwatt_worker_unregister(worker) bind(c)
      import
      type(jobwatt_worker), value :: worker
    end subroutine
  end interface

  interface jobwatt_add
    subroutine add_double(counter, amount) bind(c, name="jobwatt_counter_add")
      import
      type(jobwatt_counter), value :: counter
      real(c_double), value :: amount
    end subroutine

    subroutine add_int64(counter, amount) bind(c, name="jobwatt_counter_add_i64")
      import
      type(jobwatt_counter), value :: counter
      integer(c_int64_t), value :: amount
    end subroutine

    module procedure add_float, add_int32
  end interface

  interface jobwatt_set
    subroutine set_double(counter, reading) bind(c, name="jobwatt_counter_set")
      import
      type(jobwatt_counter), value :: counter
      real(c_double), value :: reading
    end subroutine

    subroutine set_int64(counter, reading) bind(c, name="jobwatt_counter_set_i64")
      import
      type(jobwatt_counter), value :: counter
      integer(c_int64_t), value :: reading
    end subroutine

    module procedure set_float, set_int32
  end interface

contains

  ! Trailing blanks are not part of a name.
  type(jobwatt_region) function jobwatt_region_get(name)
    character(*), intent(in) :: name
    jobwatt_region_get = region_get(trim(name)//c_null_char)
  end function

  type(jobwatt_counter) function jobwatt_counter_get(name, of_type)
    character(*), intent(in) :: name
    integer(c_int), intent(in) :: of_type
    jobwatt_counter_get = counter_get(trim(name)//c_null_char, of_type)
  end function

  logical function jobwatt_measured()
    jobwatt_measured = is_measured() /= 0
  end function

  subroutine add_float(counter, amount)
    type(jobwatt_counter), intent(in) :: counter
    real(c_float), intent(in) :: amount
    call add_double(counter, real(amount, c_double))
  end subroutine

  subroutine add_int32(counter, amount)
    type(jobwatt_counter), intent(in) :: counter
    integer(c_int32_t), intent(in) :: amount
    call add_int64(counter, int(amount, c_int64_t))
  end subroutine

  subroutine set_float(counter, reading)
    type(jobwatt_counter), intent(in) :: counter
    real(c_float), intent(in) :: reading
    call set_double(counter, real(reading, c_double))
  end subroutine

  subroutine set_int32(counter, reading)
    type(jobwatt_counter), intent(in) :: counter
    integer(c_int32_t), intent(in) :: reading
    call set_int64(counter, int(reading, c_int64_t))
  end subroutine

end module jobwatt
