/* Kernels that move rows, or look along them. */
#include "device/opencl/kernels/teams.h"

#include "device/formulas/activations.h"

/* The moves are sorted by their target. The lanes of the first move to a row make all the moves to it, in
 * order, so there is no need for atomic sums, whose order would change from run to run. */
KERNEL void move_rows(MATRIX(target), int adds, MATRIX(source), GLOBAL const Move *moves, int count)
{
    FOR_EACH(index, count * target.columns) {
        int first = index / target.columns;
        int column = index % target.columns;
        int to = moves[first].to;
        if (first > 0 && moves[first - 1].to == to)
            continue;
        float result = adds ? AT(target, to, column) : 0;
        for (int move = first; move < count && moves[move].to == to; move++) {
            int from = moves[move].from;
            float number = from < 0 ? 0 : moves[move].weight * AT(source, from, column);
            result = adds ? result + number : number;
        }
        AT(target, to, column) = result;
    }
}

/* The numbers of a team's softmax lie one after another, from the start of a row. */
typedef struct Line {
    int row;
    unsigned length;
} Line;

/* There are `count` lines: rows of the matrix or, with `starts`, sequences of its one column. */
INLINED Line line_of(Team team, View matrix, GLOBAL const int *starts, int count)
{
    Line line = {0, 0};
    if (team.task < count) {
        line.row = starts ? starts[team.task] : team.task;
        line.length = starts ? starts[team.task + 1] - line.row : matrix.columns;
    }
    return line;
}

KERNEL void softmax(MATRIX(output), MATRIX(input), GLOBAL const int *starts, int count, int team_size)
{
    SHARED_ARRAY(float, numbers);
    Team team = team_along(team_size, GROUP);
    Line line = line_of(team, input, starts, count);
    float largest = -INFINITY;
    FOR_EACH_IN_TEAM(place, team, line.length)
        largest = fmaxf(largest, AT(input, line.row, place));
    largest = team_largest(team, numbers, largest);
    float sum = 0;
    FOR_EACH_IN_TEAM(place, team, line.length)
        sum += softmax_term(AT(input, line.row, place), largest);
    sum = team_sum(team, numbers, sum);
    FOR_EACH_IN_TEAM(place, team, line.length)
        AT(output, line.row, place) = softmax_term(AT(input, line.row, place), largest) / sum;
}

KERNEL void softmax_backward(MATRIX(gradient), MATRIX(output), GLOBAL const int *starts, int count,
                             int team_size)
{
    SHARED_ARRAY(float, numbers);
    Team team = team_along(team_size, GROUP);
    Line line = line_of(team, output, starts, count);
    float product = 0;
    FOR_EACH_IN_TEAM(place, team, line.length)
        product += AT(gradient, line.row, place) * AT(output, line.row, place);
    product = team_sum(team, numbers, product);
    FOR_EACH_IN_TEAM(place, team, line.length)
        AT(gradient, line.row, place) =
            AT(output, line.row, place) * (AT(gradient, line.row, place) - product);
}

/* Of equal numbers, the first wins. Every lane starts from column 0, so a NaN gives a column too. */
KERNEL void largest_columns(MATRIX(matrix), GLOBAL int *results, int team_size)
{
    SHARED_ARRAY(float, numbers);
    SHARED_ARRAY(int, columns);
    Team team = team_along(team_size, GROUP);
    float largest = team.task < matrix.rows ? AT(matrix, team.task, 0) : 0;
    int best = 0;
    FOR_EACH_IN_TEAM(column, team, team.task < matrix.rows ? matrix.columns : 0) {
        float number = AT(matrix, team.task, column);
        best = number > largest ? (int)column : best;
        largest = number > largest ? number : largest;
    }
    numbers[LANE] = largest;
    columns[LANE] = best;
    for (int reach = team.size / 2; reach > 0; reach /= 2) {
        AWAIT_GROUP();
        int other = LANE + reach;
        if (team.member < reach && (numbers[other] > numbers[LANE] ||
                                    (numbers[other] == numbers[LANE] && columns[other] < columns[LANE]))) {
            numbers[LANE] = numbers[other];
            columns[LANE] = columns[other];
        }
    }
    AWAIT_GROUP();
    if (team.task < matrix.rows && team.member == 0)
        results[team.task] = columns[LANE];
}

/* `pooled` has a row for each sequence. Going forward, it gets each column's largest input. If there is an
 * input gradient, `pooled` is a gradient too, and is added to where that input was. */
KERNEL void sequence_max(MATRIX(pooled), MATRIX(input), MATRIX(input_gradient), GLOBAL const int *starts)
{
    FOR_EACH(index, COUNT(pooled)) {
        int sequence = index / pooled.columns;
        int column = index % pooled.columns;
        int best = starts[sequence];
        int end = starts[sequence + 1];
        float largest = best < end ? AT(input, best, column) : 0;
        for (int row = best + 1; row < end; row++) {
            float number = AT(input, row, column);
            best = number > largest ? row : best;
            largest = number > largest ? number : largest;
        }
        if (!IS_THERE(input_gradient))
            AT(pooled, sequence, column) = largest;
        else if (best < end)
            AT(input_gradient, best, column) += AT(pooled, sequence, column);
    }
}
