/* In place of ct_checks/replay/x86_64/short_step.c: every instruction takes the long way. */
#include "ct_checks/replay/x86_64/short_step.h"

void plan_shortcut(struct shortcut *shortcut, const struct site *site, const struct rule *rule)
{
    (void)site, (void)rule;
    shortcut->kind = SHORT_NEVER;
}
