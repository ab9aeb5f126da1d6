/* One step of a plain, LSTM or GRU cell, for some sequences at once. */
#pragma once

#include "layers/layer.h"

/* The same names hold a step's numbers and their gradients. All but `gates` are as wide as the layer. */
typedef struct Step {
    Matrix gates; /* the input going in, and the activated gates coming out */
    Matrix output;
    Matrix state; /* an LSTM's */
    Matrix
        hidden; /* an LSTM's activated state, or a GRU's previous output after its reset; has no gradient */
    Matrix previous_output;
    Matrix previous_state;
} Step;

typedef struct Cell {
    void (*forward)(Frame *frame, const Layer *layer, const Step *step);
    /* Sets the gradient of the gates' input, adds to those of the previous output and state and of the
     * parameters, and spoils those of the output and the state. */
    void (*backward)(Frame *frame, const Layer *layer, const Step *step, const Step *gradients);
    bool has_state;
    bool has_hidden;
} Cell;

extern const Cell plain_cell;
extern const Cell lstm_cell;
extern const Cell gru_cell;
