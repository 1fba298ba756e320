/* The buffer through which a group of the paced kernel passes D to its store warp, and gets C from it. */
#pragma once

#include "plugins/tensorop_sm90/lean/paced/block.cuh"
#include "plugins/tensorop_sm90/lean/part.cuh"

namespace hopper::lean::paced
{

/* The store warp says when it is `ready` for the next box, and the group when it is `written`. */
struct Outbox {
    uint32_t buffer, ready, written;
    uint32_t phase = 0;

    DEVICE Outbox(const Block &block, int group)
        : buffer(block.base + block.params.mailboxes + group * OUTBOX_BYTES), ready(block.mailbox_ready(group)),
          written(block.written(group, 0))
    {
    }
};

} // namespace hopper::lean::paced
