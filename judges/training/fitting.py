"""Supervised fine-tuning with TRL."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from inspect import signature
from pathlib import Path
from time import monotonic
from typing import Any

from ...agents.models.pretrained import Pretrained, library
from ...errors import UsageError
from .examples import ChatExample
from .recipe import Method, TrainingSettings

NO_LOSS = -100
WARM_UP = 0.03
LOG_SECONDS = 10


class Precision(StrEnum):
    AUTO = "auto"
    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"


@dataclass(frozen=True)
class HardwareSettings:
    """Settings that suit the hardware, and may change on resume."""

    precision: Precision = Precision.AUTO
    recompute: bool | None = None


class FineTuning:
    """One run of the trainer, from the newest whole checkpoint in `checkpoints` if there is one."""

    def __init__(
        self,
        pretrained: Pretrained,
        weights: Any,
        examples: list[ChatExample],
        recipe: TrainingSettings,
        hardware: HardwareSettings,
        checkpoints: Path,
    ) -> None:
        torch = library("torch")
        trl = library("trl")
        if torch.cuda.device_count() > 1:
            raise UsageError("training uses one GPU, and several are visible; choose one with CUDA_VISIBLE_DEVICES=0")
        on_cpu = not torch.accelerator.is_available()
        self._pretrained = pretrained
        self._ends = sorted(
            {pretrained.end_of_turn, *(item.tokens[at[-1]] for item in examples for at in item.answers)}
        )
        self._recipe = recipe
        self._checkpoints = checkpoints
        self.steps = recipe.steps_for(len(examples))
        tokenizer = pretrained.tokenizer
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.convert_ids_to_tokens(pretrained.end_of_turn)
        settings = trl.SFTConfig(
            output_dir=str(checkpoints),
            max_steps=self.steps,
            learning_rate=recipe.learning_rate,
            warmup_steps=int(WARM_UP * self.steps),
            per_device_train_batch_size=recipe.micro_batch,
            gradient_accumulation_steps=recipe.batch // recipe.micro_batch,
            seed=recipe.seed,
            # Excerpts come shuffled, with those that differ only in the clean-up side by side.
            train_sampling_strategy="sequential" if recipe.shorten else "random",
            use_cpu=on_cpu,
            bf16=_has_bfloat16() if hardware.precision is Precision.AUTO else hardware.precision is Precision.BFLOAT16,
            activation_checkpointing=not on_cpu if hardware.recompute is None else hardware.recompute,
            # TRL's own preparation would cut examples, and needs a chat template.
            dataset_kwargs={"skip_prepare_dataset": True},
            max_length=None,
            remove_unused_columns=False,
            save_strategy="no",
            save_total_limit=1,
            logging_steps=1,
            logging_nan_inf_filter=False,
            disable_tqdm=True,
            include_num_input_tokens_seen="non_padding",
            report_to="none",
        )
        # On a GPU, TRL leaves the prompt out of the output layer by itself.
        skips_prompt_logits = on_cpu and "logits_to_keep" in signature(weights.forward).parameters
        trainer: Any = type("Trainer", (trl.SFTTrainer,), {"compute_loss": _answer_loss} if skips_prompt_logits else {})
        self.trainer = trainer(
            weights,
            settings,
            train_dataset=_dataset(examples),
            processing_class=tokenizer,
            peft_config=_lora(weights, recipe) if recipe.method is Method.LORA else None,
        )
        self.trainer.remove_callback(library("transformers").PrinterCallback)

    def run(self, say: Callable[[str], None], must_stop: Callable[[], bool], checkpoint_seconds: float) -> float:
        """Train to the end, or until `must_stop`. Return the mean tokens a second, counting prompts and answers."""
        began = saved = logged = monotonic()
        speeds: list[float] = []
        before = 0

        def on_train_begin(_: object, settings: object, state: Any, control: object, **__: object) -> None:
            nonlocal before
            before = state.num_input_tokens_seen

        def on_log(_: object, settings: object, state: Any, control: Any, logs: Any, **__: object) -> None:
            nonlocal saved, logged
            if "loss" not in logs:
                return
            step = state.global_step
            if not math.isfinite(logs["loss"]):
                raise UsageError(f"the loss is {logs['loss']} at step {step}; lower --learning-rate")
            time = monotonic()
            speeds.append((state.num_input_tokens_seen - before) / (time - began))
            if len(speeds) == 1 or time - logged >= LOG_SECONDS:
                logged = time
                minutes_left = (time - began) / len(speeds) * (self.steps - step) / 60
                speed = f"{speeds[-1]:.0f} tokens/s, {minutes_left:.0f} min left"
                say(f"step {step}/{self.steps}: loss {logs['loss']:.4f}, {speed}")
            # Resumed from its very last step, the trainer would take one more.
            if step < self.steps and (must_stop() or time - saved >= checkpoint_seconds):
                saved = time
                control.should_save = True
                control.should_training_stop = must_stop()

        hooks = {"on_train_begin": on_train_begin, "on_log": on_log}
        self.trainer.add_callback(type("Watch", (library("transformers").TrainerCallback,), hooks))
        latest = latest_checkpoint(self._checkpoints)
        self.trainer.train(resume_from_checkpoint=str(latest) if latest else None)
        return speeds[-1]

    @property
    def losses(self) -> list[float]:
        """The loss of every step so far, including those before a resume."""
        return [entry["loss"] for entry in self.trainer.state.log_history if "loss" in entry]

    def save(self, folder: Path) -> None:
        """Save an ordinary model that needs no adapter and stops where its answers do. This ends the training."""
        model = self.trainer.model
        if self._recipe.method is Method.LORA:
            model = model.merge_and_unload()
        model.config.use_cache = True
        ends = self._ends if len(self._ends) > 1 else self._ends[0]
        model.generation_config = library("transformers").GenerationConfig(eos_token_id=ends)
        model.save_pretrained(folder)
        self._pretrained.tokenizer.save_pretrained(folder)


def latest_checkpoint(checkpoints: Path) -> Path | None:
    """Return the newest complete checkpoint. The trainer writes its state last, so an incomplete one has none."""
    whole: dict[int, Path] = {}
    for state in checkpoints.glob("checkpoint-*/trainer_state.json"):
        try:
            whole[json.loads(state.read_bytes())["global_step"]] = state.parent
        except (ValueError, LookupError, TypeError):
            continue
    return whole[max(whole)] if whole else None


def _dataset(examples: list[ChatExample]) -> Any:
    def labelled(batch: dict[str, list[int]]) -> dict[str, list[list[int]]]:
        chosen = [examples[index] for index in batch["index"]]
        return {
            "input_ids": [item.tokens.tolist() for item in chosen],
            "labels": list(map(_labels, chosen)),
        }

    # The table holds only numbers of examples, so their tokens are in memory once.
    dataset = library("datasets").Dataset.from_dict({"index": list(range(len(examples)))})
    dataset.set_transform(labelled)
    return dataset


def _labels(example: ChatExample) -> list[int]:
    labels = [NO_LOSS] * len(example.tokens)
    for answer in example.answers:
        labels[answer.start : answer.stop] = example.tokens[answer.start : answer.stop]
    return labels


def _answer_loss(_: object, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
    """Compute TRL's loss without the logits of the prompt, which on a CPU take much of a small model's time."""
    targets = inputs["labels"][:, 1:]
    kept = (targets != NO_LOSS).any(dim=0).nonzero().flatten()
    logits = model(
        input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"], logits_to_keep=kept, use_cache=False
    ).logits
    total = library("torch").nn.functional.cross_entropy(
        logits.flatten(0, 1).float(), targets[:, kept].flatten(), ignore_index=NO_LOSS, reduction="sum"
    )
    return total / ((targets != NO_LOSS).sum() if num_items_in_batch is None else num_items_in_batch)


def _lora(weights: Any, recipe: TrainingSettings) -> Any:
    # GPT-2's kind of linear layer stores its matrix the other way round.
    transposed = any(isinstance(layer, library("transformers").Conv1D) for layer in weights.modules())
    return library("peft").LoraConfig(
        task_type="CAUSAL_LM",
        r=recipe.rank,
        lora_alpha=2 * recipe.rank,
        target_modules=_linear_in_last(weights, recipe.layers) if recipe.layers else "all-linear",
        fan_in_fan_out=transposed,
    )


def _linear_in_last(weights: Any, layers: int) -> list[str]:
    """Name the linear modules of the last layers. The backward pass then stops before it reaches the others."""
    total = weights.config.get_text_config().num_hidden_layers
    if layers > total:
        raise UsageError(f"--layers is {layers}, and the model has {total}")
    kinds = library("torch").nn.Linear, library("transformers").Conv1D
    numbered = (
        (name, re.search(r"\.(\d+)\.", name)) for name, item in weights.named_modules() if isinstance(item, kinds)
    )
    return [name for name, number in numbered if number and int(number[1]) >= total - layers]


def _has_bfloat16() -> bool:
    """Return whether the hardware has bfloat16. Emulated, it is slower than float32."""
    torch = library("torch")
    if torch.accelerator.is_available():
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
