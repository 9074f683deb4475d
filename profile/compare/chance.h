/* The test of whether a time differs between the two sides by more than its spread. */
#pragma once

#include "profile/compare/tally.h"

/* The chance that noise alone changes time ÷ per by this much, either way. */
double chance_of_change(const struct tally *tally, const struct block_times *time,
                        const struct block_times *per);

/* The standard error of the factor by which a time grew, as a share of that factor. */
double error_of_growth(const struct tally *tally, const struct block_times *time);
