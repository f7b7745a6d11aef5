"""The activity that masks the keys in a remark, which may come straight from Temporal."""

import asyncio

from temporalio import activity

from durable_debate.activities.heartbeat import heartbeating
from durable_debate.masking.texts import mask_keys
from durable_debate.models import wire


@activity.defn(name=wire.MASK_REMARK)
async def mask_remark(text: str) -> str:
    async with heartbeating():
        return await asyncio.to_thread(mask_keys, text)
