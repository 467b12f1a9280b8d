"""A few steps of GRPO on the train split. It needs the extra `train`; docs/grpo.md scores the result.

python -P examples/grpo.py runs/grpo --model runs/warm
"""

import argparse

import gymnasium

from twingym.integrations.trl import grpo_trainer

parser = argparse.ArgumentParser(description="Train a Hugging Face model on TwinGym's reward.")
parser.add_argument("out")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--family", help="only these families, as for twingym run")
parser.add_argument("--steps", type=int, default=12)
parser.add_argument("--max-tokens", type=int, default=192)
given = parser.parse_args()

trainer = grpo_trainer(
    given.model,
    lambda: gymnasium.make("twingym/Twin-v0", split="train", family=given.family),
    output_dir=given.out,
    max_steps=given.steps,
    max_completion_length=given.max_tokens,
    # A step is one group: a task, played twice in each twin.
    num_generations=4,
    per_device_train_batch_size=1,
    gradient_accumulation_steps=4,
    learning_rate=5e-6,
    logging_steps=1,
    log_completions=True,
    save_strategy="no",
)
trainer.train()
trainer.save_model()
