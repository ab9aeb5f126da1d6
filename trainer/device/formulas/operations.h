/* What the kernels can be asked for.
 *
 * The CPU's kernels and the GPU's share this folder, so it is written in what C, OpenCL C and CUDA have in
 * common. Whoever includes the other files supplies INLINED and the functions of <math.h>. */
#pragma once

/* Of batch normalization. */
#define VARIANCE_EPSILON 1e-5F

typedef enum Activation {
    ACTIVATION_LINEAR,
    ACTIVATION_TANH,
    ACTIVATION_SIGMOID,
    ACTIVATION_SOFTMAX,
    ACTIVATION_SEQUENCE_SOFTMAX, /* has kernels of its own */
    ACTIVATION_RELU,
    ACTIVATION_BOUNDED_RELU,
    ACTIVATION_SOFT_RELU,
    ACTIVATION_SCALED_TANH,
    ACTIVATION_ABS,
    ACTIVATION_SQUARE,
    ACTIVATION_EXP,
    ACTIVATION_LOG,
    ACTIVATION_SQRT,
    ACTIVATION_RECIPROCAL,
} Activation;

typedef enum Pooling {
    POOLING_MAX, /* of equal inputs, the first gets the gradient */
    POOLING_AVERAGE,
} Pooling;

typedef enum Loss {
    LOSS_SQUARED,
    LOSS_BINARY_CROSS_ENTROPY,
    LOSS_HUBER,
    LOSS_LOGISTIC,
} Loss;

typedef enum Method {
    METHOD_MOMENTUM,
    METHOD_ADAGRAD,
    METHOD_DECAYED_ADAGRAD,
    METHOD_RMSPROP,
    METHOD_ADADELTA,
    METHOD_ADAM,
    METHOD_ADAMAX,
} Method;

/* One step of an optimizer; docs/trainer-optimizers.md has the formulas. */
typedef struct Update {
    Method method;
    float rate;
    float correction; /* Adam's and Adamax's factor for their start at zero */
    float momentum;   /* or beta1 */
    float rho;        /* or beta2 */
    float epsilon;
    float clipping; /* 0: none */
    float decay;    /* L2, within the step */
    float l1;       /* these two follow the step */
    float l2;
    int is_first;       /* OpenCL passes no bool */
    int only_penalizes; /* there is no gradient, and the state stays */
} Update;
