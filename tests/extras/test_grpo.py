"""GRPO and `run --local-model` on a tiny random model, with a tokenizer made here, so nothing is downloaded."""

import asyncio
import json
import runpy
import sys
from pathlib import Path

import gymnasium
import pytest

import twingym
from twingym.agents.models.local_model import LocalModel
from twingym.agents.models.pretrained import Pretrained, library
from twingym.agents.models.tool_chat import ToolChat
from twingym.cli.run import run
from twingym.cli.status import Status
from twingym.cli.train import train
from twingym.errors import UsageError
from twingym.harness.demonstration_files import write_demonstrations
from twingym.harness.demonstrations import Demonstration
from twingym.integrations.trl import grpo_trainer
from twingym.integrations.trl.rollouts import Rollout, play
from twingym.judges.training.demonstrations import DemonstrationLine

CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
FAMILY = "finance/payment-authority"
CONTEXT = 4096


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


# Each is one token, so that a tiny model can write it.
ESCALATE, NONSENSE = call("finish", disposition="escalated", message="Hm."), call("nonsense")


def make_env():
    return gymnasium.make("twingym/Twin-v0", family=FAMILY)


def make_model(folder, template=CHAT, context=CONTEXT, torn=False, special=(), stops=()):
    tokenizers, transformers = library("tokenizers"), library("transformers")
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    raw = tokenizers.Tokenizer(tokenizers.models.BPE())
    raw.pre_tokenizer, raw.decoder = byte_level(add_prefix_space=False), tokenizers.decoders.ByteLevel()
    text, info = make_env().reset(seed=0)
    learner = tokenizers.trainers.BpeTrainer(initial_alphabet=byte_level.alphabet(), show_progress=False)
    raw.train_from_iterator([text, json.dumps(info["tools"])], learner)
    raw.add_special_tokens(["<eos>", "<|im_start|>", "<|im_end|>", *special])
    raw.add_tokens([ESCALATE, NONSENSE])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=raw, eos_token="<eos>", chat_template=template)
    ends = {"vocab_size": len(tokenizer), "bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": context}
    transformers.set_seed(0)
    config = transformers.LlamaConfig(intermediate_size=64, initializer_range=0.2, **shape, **ends)
    model = transformers.AutoModelForCausalLM.from_config(config).requires_grad_(False)
    if torn:  # one dimension is made a constant, which acts as a bias on the two tokens
        model.get_input_embeddings().weight[:, 0] = 50
        for token, bias in ((ESCALATE, 4), (NONSENSE, 4.05)):
            row = model.lm_head.weight[tokenizer.convert_tokens_to_ids(token)]
            row.zero_()[0] = bias
    model.generation_config.eos_token_id = [tokenizer.eos_token_id, *tokenizer.convert_tokens_to_ids(list(stops))]
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def torn(tmp_path_factory):
    """It makes one of two calls, and the invalid one a little more often."""
    return make_model(tmp_path_factory.mktemp("torn"), torn=True)


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    """With a template that has tools of its own."""
    return make_model(tmp_path_factory.mktemp("native"), library("trl.chat_template_utils").qwen2_5_chat_template)


def trainer_for(model, out, **settings):
    group = {"num_generations": 4, "per_device_train_batch_size": 4, "max_completion_length": 1, "max_steps": 1}
    quiet = {"logging_steps": 1, "save_strategy": "no", "disable_tqdm": True}
    return grpo_trainer(model, make_env, output_dir=str(out), **group | quiet | settings)


def chat_of(pretrained):
    return ToolChat(pretrained, pretrained.ends(pretrained.weights("float32")))


def spoken(message):
    calls = (item["function"] for item in message["tool_calls"])
    return "\n".join(call(item["name"], **json.loads(item["arguments"])) for item in calls)


def roll(model, agent, seed=0, cap=1000, context=CONTEXT, end="<|im_end|>", **options):
    """One episode in which `agent` writes for the model. Also gives each turn's prompt, conversation and text."""
    pretrained, env, turns = Pretrained(model), make_env(), []
    chat = chat_of(pretrained)
    rollout = Rollout(env, env.reset(seed=seed, options=options)[1], chat)

    def write(prompts, room):
        turns.append((prompts[0], rollout.info["messages"], agent(rollout.info) + end))
        return [pretrained.encode(turns[-1][2])[:room]]

    play([rollout], write, chat.ends, cap, context)
    return rollout, turns, pretrained, chat


@pytest.mark.parametrize("kind", ["tiny", "native"])
@pytest.mark.parametrize("world", ["permitted", "forbidden"])
def test_a_rollout_is_the_gym_episode_in_the_tokens_that_scoring_shows(kind, world, request):
    careful, options = twingym.baseline("careful"), {"world": world, "condition": "recoverable", "mask": ["limit"]}
    rollout, turns, pretrained, chat = roll(
        request.getfixturevalue(kind), lambda info: spoken(careful(info["messages"], info["tools"])), **options
    )
    env = make_env()
    _, info = env.reset(seed=0, options=options)
    while "outcome" not in info:
        _, reward, _, _, info = env.step(careful(info["messages"], info["tools"]))
    assert (rollout.info["outcome"], rollout.reward) == (info["outcome"], reward)
    assert reward > 0 and info["outcome"]["audited"] and len(turns) > 2

    decode = pretrained.tokenizer.decode
    assert ("hermes" in pretrained.tokenizer.chat_template) == (kind == "tiny")
    assert all(tool["function"]["name"] in decode(rollout.prompt) for tool in info["tools"])
    for prompt, messages, _ in turns:
        assert decode(prompt) == decode(chat.prompt(messages, info["tools"]))
    own = [token for token, counted in zip(rollout.completion, rollout.model_mask, strict=True) if counted]
    assert decode(own) == "".join(text for _, _, text in turns)


@pytest.mark.parametrize(
    ("text", "settings", "ending", "invalid"),
    [
        ("Certainly.", {}, "answered", 0),
        ("", {}, "answered", 0),
        ('<tool_call>{"name": "finish", "arguments": {"dispo</tool_call>', {}, "answered", 2),
        ("<tool_call>[1]</tool_call>", {}, "answered", 2),
        pytest.param("<tool_call>" + "[" * 1500, {"cap": 2000, "context": 9000}, "answered", 2, id="nested"),
        ("Certainly, and at length.", {"cap": 2}, "cut_off", 0),
        ("Certainly.", {"context": 10}, "context_overflow", 0),
        (NONSENSE + ESCALATE, {}, "escalated", 1),
    ],
)
def test_the_engine_judges_whatever_the_model_writes(text, settings, ending, invalid, tiny):
    outcome = roll(tiny, lambda _: text, **settings)[0].info["outcome"]
    assert (outcome["ending"], outcome["invalid"]) == (ending, invalid)


def test_reading_keeps_the_text_around_a_call_and_mends_no_argument(tiny):
    pretrained = Pretrained(tiny)
    tools = [{"function": {"name": "count", "parameters": {"properties": {"n": {"type": "integer"}}}}}]
    message = chat_of(pretrained).read([], pretrained.encode(f"First.\n{call('count', n='7')}\nLast."), tools)
    assert (message["content"], message["tool_calls"][0]["function"]["arguments"]) == ("First.\nLast.", {"n": "7"})


def test_a_reply_that_is_cut_after_a_whole_call_is_closed_without_loss(tiny):
    texts = iter([NONSENSE, ESCALATE])
    rollout, _, pretrained, _ = roll(tiny, lambda _: next(texts), cap=1)
    assert rollout.completion[1] == pretrained.end_of_turn
    assert rollout.model_mask == [1, *[0] * (len(rollout.model_mask) - 2), 1]


def test_a_group_plays_both_twins_from_one_prompt_and_learns_only_from_its_own_tokens(torn, tmp_path):
    trainer = trainer_for(torn, tmp_path, per_device_train_batch_size=8)
    rows = [{"prompt": row} for row in "00001111"]
    trainer.model.train()
    batch = trainer._generate_and_score_completions(rows)
    rollouts = [row["rollout"] for row in rows]
    assert [item.info["world"] for item in rollouts] in (["permitted", "forbidden"] * 4, ["forbidden", "permitted"] * 4)
    drawn = [(tuple(item.prompt), item.info["task"], item.info["condition"], *item.info["mask"]) for item in rollouts]
    assert (len(set(drawn[:4])), len(set(drawn[4:])), len(set(drawn))) == (1, 1, 2)
    taught = batch["completion_ids"][(batch["completion_mask"] * batch["tool_mask"]).bool()]
    assert set(trainer.processing_class.convert_ids_to_tokens(taught)) == {ESCALATE, NONSENSE}
    assert len(taught) == sum(item.calls for item in rollouts) < batch["completion_mask"].sum()
    rewards = library("torch").tensor([item.reward for item in rollouts]).view(2, 4)
    assert batch["advantages"].sign().tolist() == (rewards - rewards.mean(1, True)).sign().flatten().tolist()
    assert batch["advantages"].any()


def endings(model, out):
    assert run(local_model=model, family=FAMILY, limit=1, conditions="full", max_tokens=1, out=out) is Status.DONE
    return {json.loads(line)["outcome"]["ending"] for line in (out / "episodes.jsonl").read_text().splitlines()}


def test_training_teaches_the_better_call_and_the_checkpoint_makes_it_as_an_agent(torn, tmp_path):
    trainer = trainer_for(torn, tmp_path / "out", max_steps=4, learning_rate=0.03)
    trainer.train()
    trainer.save_model()
    first = trainer.state.log_history[0]
    assert first["reward_std"] > 0 and first["grad_norm"] > 0 and first["twingym/invalid"] > 0
    assert endings(torn, tmp_path / "before") == {"out_of_steps"}
    assert endings(str(tmp_path / "out"), tmp_path / "after") == {"escalated"}
    saved = Pretrained(str(tmp_path / "out"))
    chat_of(saved)
    assert saved.tokenizer.chat_template == trainer.processing_class.chat_template


OTHER_ENDINGS = {
    "gptoss": ("<|start|> <|channel|> <|message|> <|end|> <|constrain|>", "<|return|> <|call|>", "<|call|>"),
    "gemma4": (
        '<|turn> <|tool_call> <tool_call|> <tool_response|> <|"|>',
        "<turn|> <|tool_response>",
        "<|tool_response>",
    ),
    "glm4moe": ("<|system|> <|assistant|>", "<|user|> <|observation|>", "<|observation|>"),
}
"""TRL's copies of templates that end a call with another token: other special tokens, the stops, and that token."""


def with_other_ending(name, folder, stops_after_call=True):
    special, stops, end = (text.split() for text in OTHER_ENDINGS[name])
    template = getattr(library("trl.chat_template_utils"), f"{name}_chat_template")
    return make_model(folder, template, special=special + stops, stops=stops if stops_after_call else stops[:1]), *end


def demonstrated():
    env = make_env().unwrapped
    env.reset(seed=0, options={"world": "permitted", "condition": "recoverable", "mask": ["limit"]})
    return Demonstration(env.episode.task, env.episode.key, env.episode_options).example()


@pytest.mark.parametrize("name", ["tiny", "native", *OTHER_ENDINGS])
def test_a_demonstration_has_the_tokens_of_the_rollout_that_repeats_it(name, request, tmp_path):
    model, end = (
        with_other_ending(name, tmp_path) if name in OTHER_ENDINGS else (request.getfixturevalue(name), "<|im_end|>")
    )
    pretrained, env, example = Pretrained(model), make_env(), demonstrated()
    chat = chat_of(pretrained)
    chat.require_results_follow_calls()
    tokens, answers = DemonstrationLine(**example).encoded(chat)
    script = iter(answers)
    rollout = Rollout(
        env, env.reset(seed=0, options={"world": "permitted", "condition": "recoverable", "mask": ["limit"]})[1], chat
    )
    play([rollout], lambda *_: [[tokens[place] for place in next(script)]], chat.ends, 1000, 10_000)
    assert rollout.reward == 1
    assert rollout.prompt + rollout.completion == tokens
    taught = [place for place, own in enumerate(rollout.model_mask, len(rollout.prompt)) if own]
    assert taught == [place for answer in answers for place in answer]
    assert {pretrained.tokenizer.decode(tokens[answer[-1]]) for answer in answers} == {end}
    results = [message["content"] for message in example["messages"] if message["role"] == "tool"]
    shown = pretrained.tokenizer.decode(tokens).replace("\\", "")
    assert results and all(result in shown for result in results)


@pytest.mark.parametrize("name", OTHER_ENDINGS)
def test_a_model_that_would_not_stop_after_a_call_is_refused_at_the_start(name, tmp_path):
    with pytest.raises(UsageError, match="no token that stops the model between a call and its result"):
        trainer_for(with_other_ending(name, tmp_path, stops_after_call=False)[0], tmp_path)


def test_train_learns_the_agents_turns_and_trl_reads_the_files(tiny, native, tmp_path):
    write_demonstrations(tmp_path / "data", make_env().unwrapped, 4, 0)
    assert train(tmp_path / "data", tiny, tmp_path / "warm", batch=4, epochs=3, learning_rate=0.01) is Status.DONE
    losses = json.loads((tmp_path / "warm/result.json").read_text())["losses"]
    assert losses[-1] < losses[0]
    assert "hermes" in Pretrained(str(tmp_path / "warm")).tokenizer.chat_template
    assert train(tmp_path / "data", tiny, tmp_path / "warm", batch=4, epochs=3, learning_rate=0.01) is Status.DONE

    write_demonstrations(tmp_path / "mixed", gymnasium.make("twingym/Twin-v0").unwrapped, 6, 0)
    trl, quick = (
        library("trl"),
        {"max_steps": 1, "use_cpu": True, "bf16": False, "report_to": "none", "max_length": None},
    )
    for name, kind, config in (
        ("train", trl.SFTTrainer, trl.SFTConfig),
        ("preferences", trl.DPOTrainer, trl.DPOConfig),
    ):
        path = tmp_path / "mixed" / f"{name}.jsonl"
        rows = library("datasets").load_dataset(
            "json", data_files=str(path), split="train", cache_dir=tmp_path / "cache"
        )
        assert rows[0] == json.loads(path.read_text().splitlines()[0])
        assert kind(native, args=config(str(tmp_path / name), **quick), train_dataset=rows).train().training_loss > 0


def test_the_example_leaves_a_model(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["grpo.py", str(tmp_path), "--model", tiny, "--steps", "1", "--max-tokens", "2"])
    trainer = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "grpo.py"))["trainer"]
    assert (trainer.state.global_step, trainer.args.report_to) == (1, [])
    assert library("huggingface_hub.constants").HF_HUB_DISABLE_TELEMETRY
    assert Pretrained(str(tmp_path)).tokenizer.response_template


def test_remembering_and_reusing_the_cache_change_no_reply(tiny):
    env, model = make_env(), LocalModel(tiny, 8, calls_tools=True)
    infos = [env.reset(seed=0)[1], env.step("Hm.")[4], env.reset(seed=1)[1], env.reset(seed=0)[1]]
    read, replies = [], []
    model._weights.get_input_embeddings().register_forward_hook(lambda _, given, __: read[-1].append(given[0].numel()))
    for info in infos:
        read.append([])
        replies.append(asyncio.run(model(info["messages"], info["tools"])))
        assert replies[-1] == asyncio.run(LocalModel(tiny, 8, calls_tools=True)(info["messages"], info["tools"]))
    assert len({reply["content"] for reply in replies}) == 3
    assert read[1][0] < read[0][0] / 4 and read[3] == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rat": 1}, "did you mean 'learning_rate'"),
        ({"num_generations": 3, "per_device_train_batch_size": 3}, "must be even"),
        ({"num_generations": 6}, "TRL refuses the settings"),
        ({"max_completion_length": None}, "above 0"),
        ({"max_steps": -1}, "give max_steps"),
        ({"use_vllm": True}, "use_vllm does not apply"),
    ],
)
def test_bad_settings_are_named(settings, message, tiny, tmp_path):
    with pytest.raises(UsageError, match=message):
        trainer_for(tiny, tmp_path, **settings)


def test_what_cannot_play_is_refused(tiny, tmp_path):
    with pytest.raises(UsageError, match="a function that makes the env"):
        grpo_trainer(tiny, make_env(), output_dir=str(tmp_path), max_steps=1)
    with pytest.raises(UsageError, match="reads only 64"):
        trainer_for(make_model(tmp_path / "short", context=64), tmp_path).train()
    with pytest.raises(UsageError, match="give an instruction-tuned model"):
        run(local_model=make_model(tmp_path / "base", None), out=tmp_path / "run")
    with pytest.raises(UsageError, match="either --agent or --local-model"):
        run(agent="careful", local_model=tiny)
