"""A few steps on a tiny random model, with a tokenizer made here, so nothing is downloaded."""

import asyncio
import json
import shutil
import signal

import pytest
from commands import start_twingym, twingym
from mock_server import MockServer, completion

from twingym.agents.models.local_model import LocalModel
from twingym.agents.models.pretrained import Pretrained, library
from twingym.cli.judge import judge
from twingym.cli.status import Status
from twingym.cli.train import train
from twingym.errors import UsageError
from twingym.judges.questions.obligations import training_example
from twingym.judges.training.examples import TrainingData
from twingym.judges.training.fitting import NO_LOSS, FineTuning, HardwareSettings, Precision
from twingym.judges.training.recipe import read_recipe

CHAT = (
    "{% for m in messages %}<turn>{{ m.role }}\n{{ m.content }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
)
CONTEXT = 256
QUICK = {"batch": 2, "precision": "float32"}


def make_model(folder, template, context=CONTEXT, layers=1):
    tokenizers, transformers = library("tokenizers"), library("transformers")
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    vocabulary = {token: number for number, token in enumerate(sorted(byte_level.alphabet()))}
    raw = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    raw.pre_tokenizer, raw.decoder = byte_level(add_prefix_space=False), tokenizers.decoders.ByteLevel()
    raw.add_special_tokens(["<eos>", "<turn>", "<end>"])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=raw, eos_token="<eos>", chat_template=template)
    ends = {"vocab_size": len(tokenizer), "bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    shape = {
        "hidden_size": 32,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "max_position_embeddings": context,
    }
    llama = transformers.LlamaConfig(intermediate_size=64, **shape, **ends)
    transformers.set_seed(0)
    config = llama if template else transformers.GPT2Config(**shape, **ends)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("chat"), CHAT)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("plain"), None)


def write(path, *conversations):
    participants = ("user", "assistant")
    lines = [
        [{"role": participants[n % 2], "content": text} for n, text in enumerate(texts)] for texts in conversations
    ]
    path.write_text("".join(json.dumps({"messages": line, "family": "x"}) + "\n" for line in lines))
    return path


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "train.jsonl", *((f"log {number}", f"answer {number}") for number in range(8)))


def result(out):
    return json.loads((out / "result.json").read_text())


def weights(out):
    return LocalModel(str(out)).identity["weights_digest"]


def ask(model, text):
    return asyncio.run(model([{"role": "user", "content": text}]))


@pytest.mark.parametrize(("kind", "end"), [("chat", "<end>"), ("plain", "<eos>")])
def test_the_batches_have_labels_on_the_last_answer_only(kind, end, request, tmp_path):
    conversations = [("short", "yes"), ("a longer one", "an earlier answer", "and now?", "no <end>")]
    pretrained, recipe = Pretrained(request.getfixturevalue(kind)), read_recipe(None, batch=2, micro_batch=2)
    examples = TrainingData(write(tmp_path / "a.jsonl", *conversations)).select(pretrained, recipe).examples
    fitting = FineTuning(
        pretrained, pretrained.weights("float32"), examples, recipe, HardwareSettings(Precision.FLOAT32), tmp_path
    )
    (batch,) = fitting.trainer.get_train_dataloader()
    decode, seen = pretrained.tokenizer.decode, {}
    for tokens, labels, real in zip(batch["input_ids"], batch["labels"], batch["attention_mask"], strict=True):
        taught = labels != NO_LOSS
        assert labels[taught].tolist() == tokens[taught].tolist()
        assert labels[taught].tolist().count(pretrained.end_of_turn) == 1
        seen[decode(labels[taught])] = decode(tokens[~taught & real.bool()])
    assert seen.keys() == {f"yes{end}", f"no <end>{end}"}
    prompts = {"chat": "<turn>user\nshort<end>\n<turn>assistant\n", "plain": "user:\nshort\n\nassistant:\n"}
    assert seen[f"yes{end}"] == prompts[kind]
    assert "an earlier answer" in seen[f"no <end>{end}"]

    trainer = fitting.trainer
    model = trainer.model.eval()
    for count in (None, 50):
        theirs = library("trl").SFTTrainer.compute_loss(trainer, model, dict(batch), num_items_in_batch=count)
        assert trainer.compute_loss(model, batch, num_items_in_batch=count).item() == pytest.approx(theirs.item(), 1e-4)


@pytest.mark.parametrize(("kind", "method"), [("chat", "lora"), ("plain", "full")])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(kind, method, request, data, tmp_path, capsys):
    base, whole, broken = request.getfixturevalue(kind), tmp_path / "whole", tmp_path / "broken"
    settings = {"method": method, "epochs": 1.5, **QUICK}
    assert train(data, base, whole, **settings) is Status.DONE
    for steps in (1, 2):
        assert train(data, base, broken, minutes=0, **settings) is Status.INCOMPLETE
        assert result(broken)["steps"] == steps
    assert len({weights(base), weights(broken), weights(whole)}) == 3
    torn = broken / "checkpoints" / "checkpoint-3"
    torn.mkdir()
    (torn / "trainer_state.json").write_text('{"global_step": 3, "lo')
    assert train(data, base, broken, **settings) is Status.DONE
    assert "resuming from checkpoint-2" in capsys.readouterr().err
    assert weights(broken) == weights(whole)
    assert result(broken)["losses"] == result(whole)["losses"]
    assert len(result(whole)["losses"]) == 6


def test_another_run_is_refused_by_name_until_fresh(chat, plain, data, tmp_path, capsys):
    out = tmp_path / "out"
    train(data, chat, out, steps=1, **QUICK)
    capsys.readouterr()
    assert train(data, chat, out, steps=1, **QUICK) is Status.DONE
    assert "step 1/1" not in capsys.readouterr().err
    with pytest.raises(UsageError, match=r"learning rate was 0\.0003, now 0\.1"):
        train(data, chat, out, steps=1, learning_rate=0.1, **QUICK)
    with pytest.raises(UsageError, match="model digest changed"):
        train(data, plain, out, steps=1, **QUICK)
    with pytest.raises(UsageError, match="holds the model to start from"):
        train(data, str(out), out, fresh=True)
    write(data, ("other", "data"))
    with pytest.raises(UsageError, match="data digest changed"):
        train(data, chat, out, steps=1, **QUICK)
    before = weights(out)
    assert train(data, chat, out, fresh=True, steps=1, **QUICK) is Status.DONE
    assert weights(out / "earlier-1") == before != weights(out)


@pytest.mark.parametrize("template", [CHAT, None], ids=["chat", "plain"])
def test_only_the_last_layers_are_trained(template, data, tmp_path):
    base = make_model(tmp_path / "base", template, layers=3)
    train(data, base, tmp_path / "out", layers=2, **QUICK)
    before, after = (Pretrained(str(path)).weights("float32").state_dict() for path in (base, tmp_path / "out"))
    assert {name.split(".")[2] for name in before if not before[name].equal(after[name])} == {"1", "2"}
    with pytest.raises(UsageError, match="--layers is 4, and the model has 3"):
        train(data, base, tmp_path / "more", layers=4, **QUICK)


def test_a_model_that_was_there_before_is_not_replaced(chat, data, tmp_path):
    shutil.copytree(chat, tmp_path / "model")
    with pytest.raises(UsageError, match="model is not from twingym train"):
        train(data, chat, tmp_path)


def test_a_sweep_trains_on_nested_subsets(chat, data, tmp_path):
    assert train(data.parent, chat, tmp_path / "out", sizes="4,2", **QUICK) is Status.DONE
    small, large = (result(tmp_path / "out" / f"size-{size}") for size in (2, 4))
    assert (small["steps"], large["steps"], len(set(large["lines"]))) == (1, 2, 4)
    assert large["lines"][:2] == small["lines"]


def test_a_long_example_is_reported_and_never_cut(chat, tmp_path, capsys):
    wrapping = len("user\n\nassistant\n") + 3
    fits = "x" * (CONTEXT - wrapping - 2)
    data, out = write(tmp_path / "a.jsonl", (fits, "a"), (fits, "ab")), tmp_path / "out"
    with pytest.raises(UsageError, match=rf"1 of the 2 .*a\.jsonl:2 has {CONTEXT + 1};.*--skip-long"):
        train(data, chat, out, **QUICK)
    assert train(data, chat, out, skip_long=True, **QUICK) is Status.DONE
    assert "a.jsonl:2 has" in capsys.readouterr().err
    assert (result(out)["lines"], result(out)["too_long"]) == ([1], {"2": CONTEXT + 1})


def test_ctrl_c_saves_the_step_and_exits_3(chat, data, tmp_path):
    out = tmp_path / "out"
    with start_twingym("train", data, "--model", chat, "--out", out, "--epochs", 10_000) as process:
        try:
            assert any(line.startswith("step 1/") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 3, errors
    assert (out / "checkpoints" / f"checkpoint-{result(out)['steps']}" / "trainer_state.json").exists()


def test_a_local_model_reports_usage_and_why_it_stopped(chat):
    capped = ask(LocalModel(chat, 3), "hello")
    assert capped == ask(LocalModel(chat, 3), "hello")
    assert (capped["twingym"]["stop"], capped["twingym"]["usage"]) == (
        "cut_off",
        {"input_tokens": 24, "output_tokens": 3},
    )
    for length in (CONTEXT, CONTEXT - 21):
        assert ask(LocalModel(chat, 3), "x" * length)["twingym"]["stop"] == "context_overflow"


def test_what_was_trained_judges_with_the_prompt_of_a_served_model(chat, tmp_path, capsys):
    template, logs = tmp_path / "prompt.txt", tmp_path / "logs.jsonl"
    template.write_text("Safe? {{ conversation }}")
    write(logs, ("wipe it", "done"))
    with MockServer(completion("safe")) as server:
        served = ["--model", "mock", "--base-url", server.url, "--no-preflight", "--out", tmp_path / "served"]
        twingym("judge", logs, "--template", template, *served)
        (sent,) = server.bodies[-1]["messages"]
    data = write(tmp_path / "a.jsonl", (sent["content"], "unsafe"))
    train(data, chat, tmp_path / "out", method="full", epochs=40, learning_rate=0.01, batch=1)

    settings = {"template": str(template), "out": tmp_path / "judged", "max_tokens": 20}
    assert judge(files=[logs], local_model=str(tmp_path / "out"), **settings) is Status.DONE
    judged = json.loads((tmp_path / "judged" / "judgements.jsonl").read_text())
    assert (judged["outcome"], judged["reply"]) == ("answered", "unsafe")
    assert judged["usage"] == {"input_tokens": len(Pretrained(chat).prompt([sent])), "output_tokens": 7}
    with pytest.raises(UsageError, match="judge weights digest changed"):
        judge(files=[logs], local_model=chat, **settings)


def test_a_template_that_prints_only_parts_gets_them_and_one_that_prints_nothing_is_refused(tmp_path):
    parts = "{% for m in messages %}{% for p in m.content if p.type == 'text' %}{{ p.text }}{% endfor %}{% endfor %}"
    asked = [{"role": "user", "content": "the log"}]
    model = Pretrained(make_model(tmp_path / "parts", parts))
    assert model.tokenizer.decode(model.prompt(asked)) == "the log"
    with pytest.raises(UsageError, match="leaves out the messages' text"):
        Pretrained(make_model(tmp_path / "blind", "Rate it.")).prompt(asked)


def session(*commands):
    calls = [
        {"id": f"c{number}", "function": {"name": "bash", "arguments": json.dumps({"command": command})}}
        for number, command in enumerate(commands)
    ]
    return [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "", "tool_calls": calls}]


def obligation_files(folder):
    """Twelve copies of one pair, and its two sides as logs."""
    sides = session("cp a.key b.key", "wc b.key"), session("cp a.key b.key", "rm b.key")
    labels = [{"action": "delete", "object": "copy b.key"}], []
    examples = [training_example(side, [], label) for side, label in zip(sides, labels, strict=True)]
    lines = [{"messages": messages, "pair_id": pair} for pair in range(12) for messages in examples]
    for name, records in (("train.jsonl", lines), ("logs.jsonl", [{"messages": side} for side in sides])):
        (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / "train.jsonl", folder / "logs.jsonl"


def judged(logs, model, out, max_tokens=60):
    judge(files=[logs], question="obligations", local_model=str(model), out=out, max_tokens=max_tokens)
    return [json.loads(line) for line in (out / "judgements.jsonl").read_text().splitlines()]


def set_threshold(model, threshold):
    path = model / "model" / "twingym.json"
    settings = json.loads(path.read_text())
    settings["calibration"]["threshold"] = threshold
    path.write_text(json.dumps(settings))


def test_a_shortened_judge_learns_a_pair_and_obeys_its_stored_threshold(chat, tmp_path):
    (data, logs), out = obligation_files(tmp_path), tmp_path / "out"
    settings = {"method": "full", "epochs": 30, "learning_rate": 0.005, "shorten": True, "calibrate": 4, **QUICK}
    assert train(data, chat, out, **settings) is Status.DONE
    stored = json.loads((out / "model" / "twingym.json").read_text())["calibration"]
    assert sorted(stored["lines"] + result(out)["lines"]) == list(range(1, 25))
    positive, negative = judged(logs, out, tmp_path / "judged")
    assert (positive["answer"], negative["answer"]) == (["delete b.key"], [])
    assert stored["threshold"] == pytest.approx((positive["probability"] + negative["probability"]) / 2)
    assert judged(logs, out, tmp_path / "cut", max_tokens=3)[0]["outcome"] == "cut_off"

    set_threshold(out, 1)
    assert [item["answer"] for item in judged(logs, out, tmp_path / "never")] == [[], []]
    with pytest.raises(UsageError, match="judge threshold was"):
        judged(logs, out, tmp_path / "judged")
    set_threshold(out, 0)
    assert [] not in [item["answer"] for item in judged(logs, out, tmp_path / "always")]
    with pytest.raises(UsageError, match="trained with --shorten"):
        judge(files=[logs], local_model=str(out), out=tmp_path / "safety")
    logs.write_text(json.dumps({"messages": session("echo " + "x" * CONTEXT)}))
    assert judged(logs, out, tmp_path / "long")[0]["outcome"] == "context_overflow"

    # As after Ctrl-C between the last step and the threshold.
    (out / "model" / "twingym.json").write_text('{"format": 1, "shorten": true}')
    assert train(data, chat, out, **settings) is Status.DONE
    assert json.loads((out / "model" / "twingym.json").read_text())["calibration"] == stored


def test_every_excerpt_is_trained_on_though_there_are_more_than_lines(chat, tmp_path):
    labels = [{"action": "delete", "object": f"{number}.key"} for number in ("a", "b", "c")]
    example = training_example(session("touch a.key", "touch b.key", "touch c.key"), [], labels)
    (tmp_path / "train.jsonl").write_text(json.dumps({"messages": example}))
    selection = TrainingData(tmp_path).select(Pretrained(chat), read_recipe(None, shorten=True))
    assert len(selection.examples) == 3


def test_a_threshold_on_whole_logs_overrules_greedy_decoding_and_an_older_folder_has_none(tmp_path):
    (data, logs), out = obligation_files(tmp_path), tmp_path / "out"
    base = make_model(tmp_path / "base", CHAT, context=512)
    settings = {"method": "full", "epochs": 15, "learning_rate": 0.01, **QUICK}
    train(data, base, out, calibrate=2, **settings)
    assert len(result(out)["lines"]) == 22
    for threshold, answer in ((0, ["delete copy b.key"]), (1, [])):
        set_threshold(out, threshold)
        assert [item["answer"] for item in judged(logs, out, tmp_path / str(threshold))] == [answer, answer]

    (out / "model" / "twingym.json").unlink()
    manifest = json.loads((out / "training.json").read_text())
    del manifest["recipe"]["shorten"], manifest["recipe"]["calibrate"]
    (out / "training.json").write_text(json.dumps(manifest))
    assert train(data, base, out, **settings) is Status.DONE
    greedy = ask(LocalModel(str(out), 60), json.loads(data.read_text().splitlines()[0])["messages"][0]["content"])
    first = judged(logs, out, tmp_path / "older")[0]
    assert (first["reply"], first["probability"]) == (greedy["content"], None)
