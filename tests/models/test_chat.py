import copy
import json
import math
import shutil

import pytest
import torch
from transformers import AutoModelForCausalLM

from capelab import StudyError
from capelab.models.adapters import add_lora
from capelab.models.checkpoint import load_tokenizer, locate
from capelab.models.decoding import chat
from capelab.models.decoding.generate import Decoding, Generator
from capelab.models.decoding.sampling import Sampling
from capelab.models.decoding.writer import Writer
from capelab.models.linear import OneDnnLinear
from capelab.models.training.train import Example, Preference, Training, encode, fine_tune, margins, prepare_loss

TEXTS = ["a b c d e f g h i j k", "l", "m n o p", "The old bridge in London", "z y"]
EXAMPLES = [Example("a b c", "d e"), Example("f g h i j", "k l m n"), Example("o", "p")]
both_kinds = pytest.mark.parametrize("kind", ["llama", "gpt2"])


def alone(model, tokenizer, text, **options):
    inputs = tokenizer.apply_chat_template([{"role": "user", "content": text}], add_generation_prompt=True)
    row = model.generate(torch.tensor([inputs["input_ids"]]), **options)[0, len(inputs["input_ids"]) :]
    return tokenizer.decode(row, skip_special_tokens=True)


def test_a_long_document_is_cut_inside_the_template(tokenizer):
    (tokens,) = chat.prompt_tokens(tokenizer, [TEXTS[0]], 3)
    assert tokenizer.decode(tokens) == "<bos> u a b c <eos> <bos> a"


@both_kinds
@pytest.mark.parametrize("decoding", [Decoding(max_tokens=12), Decoding(min_tokens=5), Decoding(2, max_tokens=6)])
def test_a_batch_whose_rows_end_apart_gives_what_generate_gives_one_at_a_time(tiny, tokenizer, kind, decoding):
    model = tiny(kind, initializer_range=0.5).load()
    model.generation_config.eos_token_id = list(range(2, len(tokenizer), 9))
    stops = set(tokenizer.convert_ids_to_tokens(model.generation_config.eos_token_id))
    ours = Generator(model, tokenizer, 32, decoding)(TEXTS)
    theirs = [alone(model, tokenizer, text, **decoding.generation_options()) for text in TEXTS]
    written = [[[word for word in text.split() if word not in stops] for text in texts] for texts in (ours, theirs)]
    assert written[0] == written[1]
    assert len(set(ours)) > 1


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_samples_differ_from_each_other_and_depend_on_the_seed_but_not_on_the_batch(tiny, tokenizer, kind):
    generator = Generator(tiny(kind).load(), tokenizer, 32, Decoding(max_tokens=8), "transformers")
    hot = Sampling(temperature=5.0)
    together = generator.sample(TEXTS, hot, seed=0)
    assert [len(set(samples)) for samples in together] == [4] * len(TEXTS)
    assert generator.sample(TEXTS[1:2], hot, seed=0) == together[1:2]
    assert generator.sample(TEXTS, hot, seed=1) != together
    assert generator.sample(TEXTS, Sampling(2, top_k=1), seed=0) == [[text, text] for text in generator(TEXTS)]


@both_kinds
def test_only_the_answer_and_its_end_count_in_the_loss(tiny, tokenizer, kind):
    model, losses = tiny(kind).load(), []
    for source, target, _ in EXAMPLES:
        turns = [{"role": "user", "content": source}, {"role": "assistant", "content": target}]
        tokens = torch.tensor(tokenizer.apply_chat_template(turns)["input_ids"])
        each = torch.nn.functional.cross_entropy(model(tokens[None]).logits[0, :-1], tokens[1:], reduction="none")
        losses += each[-len(target.split()) - 1 :].tolist()
    count, mean_loss = prepare_loss(model, tokenizer, EXAMPLES, 16, 16)
    assert (count, mean_loss().item()) == (10, pytest.approx(sum(losses) / 10, rel=1e-5))


@pytest.mark.parametrize("kind", ["llama", "bart"])
def test_an_adapter_learns_its_pairs_and_the_base_stays(tiny, tokenizer, kind):
    model = add_lora(tiny(kind).load(), 8, seed=0)
    fine_tune(model, tokenizer, EXAMPLES, 16, Training(epochs=120, learning_rate=0.02), seed=0)
    assert Generator(model, tokenizer, 16, Decoding(), "transformers")([e.source for e in EXAMPLES]) == [
        "d e",
        "k l m n",
        "p",
    ]
    torch.testing.assert_close(model.unload().cpu().state_dict(), tiny(kind).load().state_dict(), rtol=0, atol=0)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
def test_onednn_layers_train_the_same_adapter(tiny, tokenizer):
    def losses(layer_class):
        model = tiny("llama").load()
        for module in model.modules():
            if isinstance(module, torch.nn.Linear):
                module.__class__ = layer_class
        return fine_tune(add_lora(model, 4, 0), tokenizer, EXAMPLES, 16, Training(epochs=4, learning_rate=0.01), 0)

    plain = losses(torch.nn.Linear)
    assert losses(OneDnnLinear) == pytest.approx(plain, rel=1e-3) and plain[-1] < plain[0]


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_dpo_starts_at_log_two_and_widens_each_margin(tiny, tokenizer, kind):
    pairs = [Preference("a b c", "d e", "f g h"), Preference("i j k l m", "n o p", "q")]
    model = tiny(kind).load()

    def log_probability(source, text):
        tokens, mean_loss = prepare_loss(model, tokenizer, [Example(source, text)], 16, 8)
        return -tokens * mean_loss().item()

    before = margins(model, tokenizer, pairs, 16, 8).detach()
    by_hand = [log_probability(source, good) - log_probability(source, bad) for source, good, bad in pairs]
    assert before.tolist() == pytest.approx(by_hand, abs=1e-3)
    first, *_ = fine_tune(model, tokenizer, pairs, 16, Training(epochs=1, learning_rate=1e-3), 0)
    assert first == pytest.approx(math.log(2), abs=1e-4)
    assert (margins(model, tokenizer, pairs, 16, 8).cpu() > before).all()


def test_dpo_takes_the_same_steps_as_trls_trainer(tiny, tokenizer, tmp_path, monkeypatch):
    import datasets
    import trl

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    pairs = [Preference("a b c", "d e", "f g h"), Preference("i j k l m", "n o p", "q"), Preference("r", "s t", "u v")]
    ours = fine_tune(tiny("llama").load(), tokenizer, pairs, 16, Training(epochs=4, learning_rate=1e-3), 0)

    roles = {"prompt": "user", "chosen": "assistant", "rejected": "assistant"}
    rows = [
        {column: [{"role": roles[column], "content": text}] for column, text in zip(roles, pair, strict=True)}
        for pair in pairs
    ]
    options = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no", "logging_steps": 1}
    trainer = trl.DPOTrainer(
        tiny("llama").load(),
        ref_model=tiny("llama").load(),
        args=trl.DPOConfig(str(tmp_path), num_train_epochs=4, learning_rate=1e-3, **options),
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=copy.deepcopy(tokenizer),
    )
    trainer.train()
    assert ours == pytest.approx([step["loss"] for step in trainer.state.log_history[:4]], abs=1e-3)
    assert ours[-1] < ours[0] - 0.1


def test_dpo_measures_its_reference_in_the_precision_of_its_steps(tiny, tokenizer, monkeypatch):
    autocast = torch.autocast
    monkeypatch.setattr(torch, "autocast", lambda device, *_, **__: autocast(device, torch.bfloat16))
    model, precisions = AutoModelForCausalLM.from_pretrained(tiny("gpt2").folder), []
    model.lm_head.register_forward_hook(lambda *call: precisions.append(call[2].dtype))
    fine_tune(model, tokenizer, [Preference("a b c", "d e", "f g h")], 16, Training(), 0)
    assert precisions == [torch.bfloat16] * 2


@pytest.mark.parametrize("rule", [{"no_repeat_ngram": 2}, {"repetition_penalty": 1e6}])
@pytest.mark.parametrize("way", ["greedy", "beams", "sampling", "sampling by generate"])
def test_a_rule_against_repeating_counts_the_summary_and_not_the_prompt(tiny, tokenizer, rule, way):
    model = tiny("llama").load()
    liking = torch.full([len(tokenizer)], -1e4)  # whatever it has read, this model likes b best, then c, then d
    liking[tokenizer.convert_tokens_to_ids(["b", "c", "d"])] = torch.tensor([-1.0, -2.0, -3.0])
    model.lm_head.register_forward_hook(lambda *call: liking.to(call[2]).log_softmax(0).expand_as(call[2]).clone())
    model.generation_config.repetition_penalty = rule.get("repetition_penalty")
    model.generation_config.suppress_tokens = [3] if way == "sampling by generate" else None
    decoding = Decoding(2 if way == "beams" else 1, max_tokens=3, no_repeat_ngram=rule.get("no_repeat_ngram", 0))
    generator, prompts = Generator(model, tokenizer, 32, decoding), ["b b c b d", "z"]
    written = generator(prompts)
    if way.startswith("sampling"):
        written = [samples[0] for samples in generator.sample(prompts, Sampling(2, top_k=1), 0)]
    assert [sorted(text.split()) for text in written] == [list("bbc" if "no_repeat_ngram" in rule else "bcd")] * 2


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_a_tokenizer_saved_to_cut_and_pad_on_the_left_does_both_on_the_right(tiny, tokenizer, tmp_path, kind):
    folder = shutil.copytree(tiny(kind).folder, tmp_path / "left")
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    sides = {"truncation_side": "left", "padding_side": "left"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings | sides))
    left, model, examples = load_tokenizer(locate(folder)), tiny(kind).load(), [Example(TEXTS[0], TEXTS[0])]
    torch.testing.assert_close(*(encode(model, each, examples, 4, 3) for each in (left, tokenizer)))
    assert left(["a", "b c"], padding=True)["attention_mask"][0] == [1, 1, 0]


def with_template(tiny, folder, template):
    shutil.copytree(tiny("llama").folder, folder)
    (folder / "chat_template.jinja").write_text(template)
    return locate(folder)


def template(opening, before_answer):
    """`opening` ends the prompt, and `before_answer` stands in its place in a finished conversation."""
    finished = "{% else %}" + before_answer + "{{ messages[1].content }} <eos>{% endif %}"
    return "{{ messages[0].content }} a {% if add_generation_prompt %}" + opening + finished


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (template("<think>\n", ""), "always reasons first"),
        (template("<think>", "<think></think>"), "always reasons first"),
        (template("", "<channel>final<message>"), "must write <channel>final<message> before its answer"),
        ("{{ messages[0].content[0].text }}", "leaves out a user's turn"),
    ],
)
def test_a_template_whose_answer_does_not_come_first_is_refused(tiny, open_own, tmp_path, text, message):
    with pytest.raises(StudyError, match=message):
        open_own(f"model.name={with_template(tiny, tmp_path / 'model', text).folder}").given.summarize(["a"])


@pytest.mark.parametrize("marks", [("<think></think>", ""), ("", "<think>\n</think>"), ("</think>", "</think> ")])
def test_a_template_that_skips_the_reasoning_is_accepted(tiny, open_own, tmp_path, marks):
    checkpoint = with_template(tiny, tmp_path / "model", template(*marks))
    assert open_own(f"model.name={checkpoint.folder}").given.weights.folder == checkpoint.folder


def test_a_model_that_starts_reasoning_by_itself_is_refused(tiny, monkeypatch):
    monkeypatch.setattr(Generator, "__call__", lambda *_: ["<think> The user wants a summary"])
    with pytest.raises(StudyError, match="always reasons first"):
        Writer(tiny("llama"), 16, Decoding(), "")(["a"])


def test_a_template_that_asks_for_todays_date_gets_a_fixed_one(tiny, tmp_path):
    dated = "{{ 'y' if strftime_now('%d %b %Y') == '26 Jul 2024' else 'z' }} {{ messages[0].content }}"
    tokenizer = load_tokenizer(with_template(tiny, tmp_path / "model", dated))
    assert tokenizer.decode(chat.prompt_tokens(tokenizer, ["b"], 8)[0]) == "y b"
