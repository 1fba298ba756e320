/* A kernel that wins is asked once more, and then prepared. One whose choice is a long search need not repeat it. */
#pragma once

#include <gemmux/plugin.h>

#include <algorithm>
#include <string.h>

/* The last choice on this thread that beat its query's hint, which is most often the winner's. A Choice has
 * `microseconds`, and no pointer into its query. */
template <class Choice>
class LastChoice
{
    const gemmux_kernel *kernel;
    gemmux_problem problem;
    gemmux_device device;
    uint64_t workspace_limit;
    int64_t params[GEMMUX_MAX_PARAMS];
    Choice choice;

    template <class Struct>
    static size_t known_size(const Struct *given)
    {
        return std::min<size_t>(given->struct_size, sizeof *given);
    }

    bool answers(const gemmux_kernel *asked, const gemmux_query &query) const
    {
        return asked == kernel && query.workspace_limit == workspace_limit &&
               memcmp(query.problem, &problem, known_size(query.problem)) == 0 &&
               memcmp(query.device, &device, known_size(query.device)) == 0 &&
               memcmp(query.params, params, sizeof params) == 0;
    }

    void keep(const gemmux_kernel *asked, const gemmux_query &query, const Choice &made)
    {
        kernel = asked;
        memcpy(&problem, query.problem, known_size(query.problem));
        memcpy(&device, query.device, known_size(query.device));
        workspace_limit = query.workspace_limit;
        memcpy(params, query.params, sizeof params);
        choice = made;
    }

  public:
    /* What `search()` returns. A query with a hint always searches, which the scripts that fit estimates rely on. */
    template <class Search>
    static Choice recall_or(const gemmux_kernel *kernel, const gemmux_query &query, Search search)
    {
        static thread_local LastChoice last;
        const bool has_hint = query.microseconds_to_beat > 0;
        if (!has_hint && last.answers(kernel, query))
            return last.choice;
        const Choice choice = search();
        if (!has_hint || choice.microseconds < query.microseconds_to_beat)
            last.keep(kernel, query, choice);
        return choice;
    }
};
