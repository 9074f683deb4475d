/* Distribution functions, accurate far into the lower tail: ask for cdf(-x), not 1 - cdf(x). */
#pragma once

/* For p in (0, 1). */
double normal_quantile(double p);

/* Student's t. `freedom` is positive, need not be whole, and may be INFINITY. */
double student_cdf(double t, double freedom);
double student_quantile(double p, double freedom);
