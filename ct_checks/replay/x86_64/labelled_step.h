/* Moves the labels of origins/labels.h through one instruction, beside its taint. */
#ifndef ISOTRACE_X86_64_LABELLED_STEP_H
#define ISOTRACE_X86_64_LABELLED_STEP_H

#include "open_values.h"
#include "short_step.h"

/* As step_in_any_planes. */
void step_with_labels(struct steps *steps, const struct site *site, const struct rule *rule,
                      const struct shortcut *way, const uint64_t *words);

#endif
