/* Numbers as programs print them. */
#pragma once

#include <glib.h>

/* "-1.5e-3", ".5", "nan", "inf" or "Infinity", the words in any case. Returns where it ends, or NULL. */
const char *number_scan(const char *text, double *ret_value);
/* The same, also inside "tensor(0.5, grad_fn=<Mean>)", "np.float32(0.5)" and the like. */
const char *number_scan_wrapped(const char *text, double *ret_value);
/* The shortest decimal that stands for the float: 0.1, where a cast gives 0.10000000149. */
double number_from_float(float value);

/* Text that reads back as the same number; what is not finite is NaN, Infinity or -Infinity. */
void number_append(GString *text, double value);
