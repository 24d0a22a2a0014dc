#include "report.h"

#include "ct_checks/common/coverage.h"
#include "json.h"

#define COMPARISONS_BEFORE_LEAK 4
#define PAGE_BYTES              4096

void report_block(struct report *report, const struct record *block)
{
    if (report->is_observed)
        coverage_note(report->table, block,
                      call_stack_enter(&report->stack, report->table, block, DETAIL_VALUES));
    if (report->stack.previous_frame > report->highest_frame)
        report->highest_frame = report->stack.previous_frame;
    report->last_site = &block->sites[block->count - 1];
}

void report_leak(struct report *report, enum plane_number plane, const struct site *site,
                 enum leak_kind kind, unsigned observers)
{
    report->kinds[plane] |= 1U << kind;
    /* Memcheck does not know the entries, and reports a branch that their bounds settle. */
    if (plane != PLANE_SECRET && !(kind == LEAK_SETTLED && report->table->entry_count))
        return;
    if (kind == LEAK_BRANCH || (kind == LEAK_ADDRESS && observers == OBSERVER_COUNT))
        note_branch(report);
    bool is_set_aside = kind == LEAK_UNBOUNDED || kind == LEAK_HEAP_KEY || kind == LEAK_MISMATCH;
    if (!report->is_observed && !is_set_aside)
        return;
    struct leak *leak = leak_note(report->table, &report->stack, site, kind, observers);
    report->has_met_taint = true;
    if (report->noted_count < MAX_NOTED) {
        report->noted_observers[report->noted_count] = observers;
        report->noted[report->noted_count++] = leak;
    }
    if (leak->count == 1) {
        struct text details;
        text_open(&details);
        (void)fputs(", \"comparisons\": ", details.out);
        print_comparisons(details.out, &report->comparisons, COMPARISONS_BEFORE_LEAK);
        leak->details = text_close(&details);
    }
}

/* Past the table's end, the last entry stands for pages of unknown kind. */
static void note_page(struct report *report, uint64_t address, unsigned observers)
{
    struct secret_page *pages = report->pages;
    unsigned n = report->page_count;
    while (n && pages[n - 1].address / PAGE_BYTES != address / PAGE_BYTES)
        n--;
    if (!n && report->page_count < MAX_PAGES) {
        n = ++report->page_count;
        pages[n - 1].address = address;
    } else if (!n) {
        n = MAX_PAGES;
        pages[n - 1].address = 0;
    }
    pages[n - 1].counts |= 1U << observers;
}

void report_address(struct report *report, enum plane_number plane, const struct site *site,
                    uint64_t address, uint64_t bits)
{
    unsigned observers = observers_of_address_bits(bits);
    report_leak(report, plane, site, LEAK_ADDRESS, observers);
    if (plane != PLANE_SECRET || !report->is_observed)
        return;
    report->accesses_stack |= is_on_stack(report, address);
    if (observers < OBSERVER_COUNT)
        note_page(report, address, observers);
}
