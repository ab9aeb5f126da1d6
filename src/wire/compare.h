/* For the functions that sort. */
#pragma once

/* -1, 0 or 1, for numbers of any width, whose difference might not fit an int. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))
