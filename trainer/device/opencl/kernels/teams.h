/* A group's lanes in teams, each of which reduces its members' numbers to one in a tree. The order is fixed,
 * so a result is the same in every run. All lanes of the group must take part, also those that have no work.
 */
#pragma once

#include "device/opencl/kernels/dialect.h"

typedef struct Team {
    int size;    /* a power of two */
    int spacing; /* of its members' lanes */
    int member;
    int task; /* the teams of all groups are numbered through */
} Team;

/* For reading along a row: its members are neighbours. */
INLINED Team team_along(int size, int group)
{
    Team team = {size, 1, LANE % size, group * (GROUP_SIZE / size) + LANE / size};
    return team;
}

/* For reading down a column: neighbouring lanes are in neighbouring teams. */
INLINED Team team_down(int size, int group)
{
    int teams = GROUP_SIZE / size;
    Team team = {size, teams, LANE / teams, group * teams + LANE % teams};
    return team;
}

/* Shares the indices below `count` among a team's members. */
#define FOR_EACH_IN_TEAM(index, team, count) \
    for (unsigned index = team.member; index < (unsigned)(count); index += team.size)

/* Every member gets the result. */
INLINED float team_reduce(Team team, SHARED float *numbers, float own, bool takes_largest)
{
    numbers[LANE] = own;
    for (int reach = team.size / 2; reach > 0; reach /= 2) {
        AWAIT_GROUP();
        if (team.member < reach) {
            float other = numbers[LANE + reach * team.spacing];
            numbers[LANE] = takes_largest ? fmaxf(numbers[LANE], other) : numbers[LANE] + other;
        }
    }
    AWAIT_GROUP();
    float result = numbers[LANE - team.member * team.spacing];
    AWAIT_GROUP();
    return result;
}

INLINED float team_sum(Team team, SHARED float *numbers, float own)
{
    return team_reduce(team, numbers, own, false);
}

INLINED float team_largest(Team team, SHARED float *numbers, float own)
{
    return team_reduce(team, numbers, own, true);
}
