"""Tiny Hugging Face checkpoints of real architectures. Their weights are seeded noise."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from search.encoders import catalogue, hub
from tests.helpers import FIVE, LONG

SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}


def bert(folder, kind=transformers.BertModel, licence="mit", seed=0):
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub.snapshot(catalogue.STANDARD))
    return _save(folder, kind, transformers.BertConfig(**SMALL), tokenizer, licence, seed)


def roberta(folder, kind):
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    pieces.train_from_iterator([*FIVE, LONG], trainer)
    pieces.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    names = dict(zip(["bos_token", "pad_token", "eos_token", "unk_token"], special, strict=True))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, **names)
    config = transformers.RobertaConfig(
        **SMALL, vocab_size=len(tokenizer), max_position_embeddings=130
    )
    return _save(folder, kind, config, tokenizer, "mit", 0)


def _save(folder, kind, config, tokenizer, licence, seed):
    torch.manual_seed(seed)
    config.initializer_range = 0.3  # Otherwise every text would get nearly the same vector.
    kind(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if licence:
        (folder / "README.md").write_text(f"---\nlicense: {licence}\n---\n")
    return folder
