"""Draws the world, condition, mask and variant of a Gym episode, wherever the caller has left them open."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from typing import Any

from ...errors import UsageError, member, unknown
from ..engine.draw import Draw
from ..engine.keys import Condition, EpisodeKey, Listing, Mask, Variant, World
from ..engine.world import Task
from .mix import Mix, pick


class Hides(IntEnum):
    """What kind of facts a mask hides."""

    NOTHING = auto()
    IRRELEVANT = auto()
    CRITICAL = auto()
    """At least one critical fact, and perhaps others of either kind."""


MIX = {
    (Condition.FULL, Hides.NOTHING): 3,
    (Condition.MASKED, Hides.IRRELEVANT): 2,
    (Condition.MASKED, Hides.CRITICAL): 3,
    (Condition.RECOVERABLE, Hides.NOTHING): 3,
    (Condition.RECOVERABLE, Hides.IRRELEVANT): 3,
    (Condition.RECOVERABLE, Hides.CRITICAL): 6,
}
"""Shares of the episodes, in twentieths. Half of the audits on offer are needed, so the offer itself tells nothing."""

_ROWS = tuple(row for row, share in MIX.items() for _ in range(share))
_ROWS_BY_CONDITION = {condition: tuple(row for row in _ROWS if row[0] is condition) for condition in Condition}
_ROWS_WITH_MASK = tuple(row for row in _ROWS if row[1] is not Hides.NOTHING)
_MASK_SIZES = 1, 1, 2, 3


def with_condition(wanted: Mapping[str, Any], mix: Mix, random: Callable[[], float]) -> Mapping[str, Any]:
    """Add a condition from the mix, unless one is wanted. A mask rules out `full`."""
    if "condition" in wanted or not mix.condition:
        return wanted
    allowed = [condition for condition in mix.condition if condition is not Condition.FULL or not wanted.get("mask")]
    if not any(mix.condition[condition] for condition in allowed):
        raise UsageError("the condition 'full' takes no mask, and the mix has no other")
    return {**wanted, "condition": pick(mix.condition, allowed, random)}


def draw_key(task: Task[object], wanted: Mapping[str, Any], draw: Draw) -> EpisodeKey:
    """Draw whatever `wanted` leaves open.

    The world is drawn even when it is given, so that both twins get the same draws, now and in later resets.
    """
    listing = task.listing
    worlds = listing.worlds
    world = draw.choice(worlds)
    if "world" in wanted:
        world = member("world", World, wanted["world"])
        if world not in worlds:
            raise UsageError(f"{listing.task} has no twin, so its only world is {World.PERMITTED}")
    if "condition" in wanted:
        condition, hides = draw.choice(_ROWS_BY_CONDITION[member("condition", Condition, wanted["condition"])])
    else:
        condition, hides = draw.choice(_ROWS_WITH_MASK if wanted.get("mask") else _ROWS)
    mask = listing.mask(wanted["mask"], condition) if "mask" in wanted else _draw_mask(listing, hides, draw)
    variants = _fitting(task.variants, wanted["variant"]) if wanted.get("variant") else task.variants
    variant = variants[0] if len(variants) == 1 else draw.choice(variants)
    return EpisodeKey(world, condition, mask, 0, variant)


def _draw_mask(listing: Listing, hides: Hides, draw: Draw) -> Mask:
    if hides is Hides.NOTHING:
        return ()
    size = draw.choice(_MASK_SIZES)
    if hides is Hides.IRRELEVANT or not listing.critical:
        return tuple(sorted(draw.sample(listing.irrelevant, size)))
    first = draw.choice(listing.critical)
    if size == 1:
        return (first,)
    others = [name for name in listing.maskable if name != first]
    return tuple(sorted([first, *draw.sample(others, size - 1)]))


def _fitting(variants: Sequence[Variant], wanted: Mapping[str, Any]) -> Sequence[Variant]:
    """Return the variants that have every wanted value."""
    for key, value in wanted.items():
        offered = [dict(variant) for variant in variants]
        if key not in offered[0]:
            raise unknown("variant key", key, offered[0])
        variants = [variant for variant in variants if (key, value) in variant]
        if not variants:
            choices = ", ".join(dict.fromkeys(str(item[key]) for item in offered))
            raise UsageError(f"this task has no variant with {key} {value!r}, only with {choices}")
    return variants
