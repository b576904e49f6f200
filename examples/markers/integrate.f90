! Pi by the midpoint rule.
!
!   gfortran $(pkg-config --variable=fortran_module jobwatt) integrate.f90 \
!     $(pkg-config --libs jobwatt) -o integrate
!   jobwatt run -- ./integrate
program integrate
  use, intrinsic :: iso_fortran_env, only: real64
  use jobwatt
  implicit none

  integer, parameter :: strips = 100, points = 500000
  type(jobwatt_region) :: strip_region
  type(jobwatt_counter) :: evaluations, estimate
  real(real64) :: area, width, x
  integer :: strip, point

  strip_region = jobwatt_region_get("strip")
  evaluations = jobwatt_counter_get("pi:strip:evaluations", JOBWATT_INT32)
  estimate = jobwatt_counter_get("pi:strip:area", JOBWATT_DOUBLE)

  area = 0
  width = 1 / (real(strips, real64) * points)
  do strip = 0, strips - 1
    call jobwatt_begin(strip_region)
    do point = 1, points
      x = (real(strip, real64) * points + point - 0.5_real64) * width
      area = area + 4 * width / (1 + x * x)
    end do
    call jobwatt_end(strip_region)
    call jobwatt_add(evaluations, points)
    call jobwatt_set(estimate, area)
  end do
  print '(a, f8.6)', "pi ", area
end program integrate
