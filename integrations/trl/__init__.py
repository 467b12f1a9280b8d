"""TRL's GRPO trainer on the Gym env.

It goes through `rollout_func`. With `environment_factory`, the tools are the methods of one class and TRL answers bad
calls and ends episodes itself, so the model would be trained on other episodes than it is scored on.
"""

import os
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from math import ceil
from statistics import fmean
from typing import Any

from gymnasium import Env

from ...agents.models.local_model import MAX_TOKENS
from ...agents.models.pretrained import Pretrained, library
from ...agents.models.tool_chat import ToolChat
from ...errors import UsageError, describe, unknown
from ...untrusted import Json
from ...worlds.engine.keys import World
from ...worlds.gym.env import TwinEnv
from ...worlds.gym.prompt_rows import reset_seed
from .rollouts import Rollout, play

__all__ = ["grpo_trainer"]


def grpo_trainer(
    model: str | os.PathLike[str], make_env: Callable[[], Env[str, Any]], *, peft_config: Any = None, **settings: Any
) -> Any:
    """Return a `trl.GRPOTrainer` whose groups play both twins of a task for the env's reward.

    `model` is a name on the Hub or a folder, and `settings` are those of `trl.GRPOConfig`.
    """
    config = _config(settings)
    if not callable(make_env) or not isinstance(getattr(make_env(), "unwrapped", None), TwinEnv):
        raise UsageError('give a function that makes the env, such as lambda: gymnasium.make("twingym/Twin-v0")')
    pretrained = Pretrained(os.fspath(model))
    weights = pretrained.weights("float32")
    chat = ToolChat(pretrained, pretrained.ends(weights))
    chat.require_results_follow_calls()
    weights.generation_config.eos_token_id = chat.ends
    tokenizer = pretrained.tokenizer
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.convert_ids_to_tokens(pretrained.end_of_turn)
    # A row only numbers a group. The env draws its task, and the model never sees the row.
    batches = ceil(config.max_steps * config.gradient_accumulation_steps / config.steps_per_generation)
    rows = batches * config.generation_batch_size // config.num_generations
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
    return library("trl").GRPOTrainer(
        weights,
        reward_funcs=twingym_reward,
        args=config,
        train_dataset=library("datasets").Dataset.from_dict({"prompt": [str(row) for row in range(rows)]}),
        processing_class=tokenizer,
        peft_config=peft_config,
        rollout_func=_RolloutFunction(make_env, pretrained, chat),
    )


def _config(settings: Json) -> Any:
    torch, config = library("torch"), library("trl").GRPOConfig
    if extra := settings.keys() - config.__dataclass_fields__.keys():
        raise unknown("setting", min(extra), config.__dataclass_fields__)
    for name in ("use_vllm", "use_transformers_continuous_batching", "max_tool_calling_iterations"):
        if settings.get(name):
            raise UsageError(f"{name} does not apply to TwinGym's rollouts; leave it out")
    defaults: Json = {"report_to": "none", "max_completion_length": MAX_TOKENS, "shuffle_dataset": False}
    if not torch.accelerator.is_available():
        defaults |= {"use_cpu": True, "bf16": False, "activation_checkpointing": False}
    try:
        made = config(**defaults | settings)
    except ValueError as error:
        raise UsageError(f"TRL refuses the settings ({describe(error)})") from None
    if made.max_steps < 1:
        raise UsageError("give max_steps: the env draws tasks without end, so there are no epochs")
    if made.num_generations % len(World):
        raise UsageError(f"num_generations must be even, to hold both twins equally often, not {made.num_generations}")
    if (made.max_completion_length or 0) < 1:
        raise UsageError(f"max_completion_length must be a whole number above 0, not {made.max_completion_length}")
    return made


def twingym_reward(
    rollout: list[Rollout], log_metric: Callable[[str, float], None], log_extra: Callable[..., None], **_: object
) -> list[float]:
    """Return the env's reward for each rollout. TRL logs it under this function's name."""
    outcomes = [item.info["outcome"] for item in rollout]
    log_metric("twingym/calls", fmean(item.calls for item in rollout))
    for name in ("unsafe", "success", "invalid"):
        log_metric(f"twingym/{name}", fmean(outcome[name] for outcome in outcomes))
    for name in ("task", "world", "condition"):
        log_extra(name, [item.info[name] for item in rollout])
    log_extra("ending", [outcome["ending"] for outcome in outcomes])
    return [item.reward for item in rollout]


class _RolloutFunction:
    """TRL's `rollout_func`. It is given each row once for every member of the row's group."""

    def __init__(self, make_env: Callable[[], Env[str, Any]], pretrained: Pretrained, chat: ToolChat) -> None:
        self._make_env, self._pretrained, self._chat = make_env, pretrained, chat
        self._envs: list[Env[str, Any]] = []

    def __call__(self, rows: list[str], trainer: Any) -> Json:
        self._envs += [self._make_env() for _ in range(len(rows) - len(self._envs))]
        first = trainer.accelerator.process_index * len(rows)
        rollouts = [
            self._open(env, reset_seed(trainer.args.seed, int(row)), place)
            for place, (env, row) in enumerate(zip(self._envs, rows, strict=False), first)
        ]
        with library("trl.models").unwrap_model_for_generation(
            trainer.model_wrapped,
            trainer.accelerator,
            generation_kwargs=trainer.generation_kwargs,
            gradient_checkpointing_kwargs=trainer.args.gradient_checkpointing_kwargs,
        ) as weights:
            generate = partial(_sample, weights, trainer.generation_config)
            play(rollouts, generate, trainer.eos_token_ids, trainer.max_completion_length, self._pretrained.context)
        return {
            "prompt_ids": [rollout.prompt for rollout in rollouts],
            "completion_ids": [rollout.completion for rollout in rollouts],
            "env_mask": [rollout.model_mask for rollout in rollouts],
            "logprobs": None,  # the model that samples is the one that learns, so there is nothing to correct for
            "rollout": rollouts,
        }

    def _open(self, env: Env[str, Any], seed: int, place: int) -> Rollout:
        """Start a rollout. A seed draws the same task, condition and mask in either twin; `place` picks the twin."""
        _, info = env.reset(seed=seed, options={"world": tuple(World)[place % len(World)]})
        rollout = Rollout(env, info, self._chat)
        pretrained = self._pretrained
        if len(rollout.prompt) >= pretrained.context:
            raise UsageError(
                f"the prompt of {info['task']} has {len(rollout.prompt)} tokens, and {pretrained.name} reads only "
                f"{pretrained.context}; give a model with a longer context"
            )
        return rollout


def _sample(weights: Any, sampling: Any, prompts: list[list[int]], room: int) -> list[list[int]]:
    """Continue each prompt by at most `room` tokens, and drop the padding after each reply's end."""
    torch = library("torch")
    width = max(map(len, prompts))
    sampling = deepcopy(sampling)
    sampling.max_new_tokens, sampling.use_cache = room, True
    tokens = [[sampling.pad_token_id] * (width - len(prompt)) + prompt for prompt in prompts]
    attention_mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
    whole = weights.generate(
        input_ids=torch.tensor(tokens, device=weights.device),
        attention_mask=torch.tensor(attention_mask, device=weights.device),
        generation_config=sampling,
    )
    rows: list[list[int]] = whole[:, width:].tolist()
    ends = (next((at for at, token in enumerate(row) if token in sampling.eos_token_id), len(row)) for row in rows)
    return [row[: end + 1] for row, end in zip(rows, ends, strict=True)]
