"""The ways of fine-tuning a whole model."""

import random
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import losses
from sentence_transformers.util import batch_to_device

from search.encoders import openvino_runtime, stock
from training.trainer.config import TrainingConfig
from training.trainer.loop import optimise

BATCH_SIZE = 32
LEARNING_RATE = 1e-4
# A word's own vector is met only now and then, so it has to move further each time.
WORD_LEARNING_RATE = 5e-3
SCALE = 20


def contrastive(model: SentenceTransformer, config: TrainingConfig) -> None:
    """Trains with in-batch negatives, which is why no group is in a batch twice."""
    rng, loss = random.Random(config.seed), losses.MultipleNegativesRankingLoss(model, SCALE)
    by_query = 1 if config.method == "judgments" else 0.5

    def batch() -> Any:
        groups = rng.sample(config.groups, min(BATCH_SIZE, len(config.groups)))
        anchors, positives = [], []
        for group in groups:
            first, *others = rng.sample(group.texts, min(2, len(group.texts)))
            anchors.append(others[0] if others and rng.random() > by_query else group.query)
            positives.append(first)
        negatives = [rng.choice(group.unlike) for group in groups if group.unlike]
        negatives = [text for text in negatives if not any(text in group.texts for group in groups)]
        queries = _embed(model, anchors, config.query_prefix)
        answers = _embed(model, positives + negatives, config.passage_prefix)
        return loss.compute_loss_from_embeddings([queries, answers], torch.arange(len(queries)))

    optimise([_layer_optimiser(model.train(), LEARNING_RATE)], config.steps, batch)


def classifier(model: SentenceTransformer, config: TrainingConfig) -> None:
    """Trains through a classification head, which is then discarded.

    The head starts at each category's mean, or its noise would undo what the model knows.
    """
    rng = random.Random(config.seed)
    with torch.no_grad():
        means = [_embed(model, g.texts[:10], config.passage_prefix).mean(0) for g in config.groups]
    head = torch.nn.Parameter(torch.nn.functional.normalize(torch.stack(means)))

    def batch() -> torch.Tensor:
        labels = [rng.randrange(len(config.groups)) for _ in range(2 * BATCH_SIZE)]
        texts = [rng.choice(config.groups[label].texts) for label in labels]
        vectors = torch.nn.functional.normalize(_embed(model, texts, config.passage_prefix))
        wanted = torch.tensor(labels, device=model.device)
        return torch.nn.functional.cross_entropy(SCALE * vectors @ head.T, wanted)

    optimisers = [
        _layer_optimiser(model.train(), LEARNING_RATE / 2),
        torch.optim.AdamW([head], 1e-3),
    ]
    optimise(optimisers, config.steps, batch)


def parallel(model: SentenceTransformer, config: TrainingConfig) -> None:
    """Distils parallel texts: both sides of a pair learn the known side's original vector.

    Only the vectors of the words that occur are changed, so other scripts stay as they were.
    """
    rng, loss = random.Random(config.seed), losses.MSELoss(model)
    words = stock.base_model(model).get_input_embeddings()
    known = [pair[0] for pair in config.pairs]
    targets = model.encode(known, prompt=config.query_prefix, convert_to_tensor=True).clone()
    model.requires_grad_(False)
    words.weight.requires_grad, words.sparse = True, True
    special_ids = torch.tensor(model.tokenizer.all_special_ids, device=model.device)
    words.weight.register_hook(lambda gradient: _without_rows(gradient, special_ids))

    def batch() -> Any:
        rows = rng.sample(range(len(known)), min(BATCH_SIZE, len(known)))
        sides = [
            _embed(model, [config.pairs[row][side] for row in rows], prefix)
            for side, prefix in enumerate([config.query_prefix, config.passage_prefix])
        ]
        return loss.compute_loss_from_embeddings(sides, [targets[rows]] * 2)

    optimise(
        [torch.optim.SparseAdam([words.weight], WORD_LEARNING_RATE, eps=1e-12)], config.steps, batch
    )


def _without_rows(gradient: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    gradient = gradient.coalesce()
    keep = ~torch.isin(gradient.indices()[0], rows)
    return torch.sparse_coo_tensor(
        gradient.indices()[:, keep], gradient.values()[keep], gradient.shape, check_invariants=False
    )


def _embed(model: SentenceTransformer, texts: Sequence[str], prefix: str) -> torch.Tensor:
    """Embeds texts with gradients, in two batches by length to save padding."""
    order = torch.tensor([len(text) for text in texts]).argsort(stable=True)
    features = [model.preprocess([prefix + texts[n] for n in rows]) for rows in order.chunk(2)]
    with torch.autocast(model.device.type, torch.bfloat16, _has_bfloat16(model.device.type)):
        outputs = [model(batch_to_device(each, model.device)) for each in features]
    return torch.cat([each["sentence_embedding"] for each in outputs]).float()[order.argsort()]


@cache
def _has_bfloat16(device: str) -> bool:
    """Tells whether bfloat16 is native, where it trains about three times as fast."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return "bf16" in openvino_runtime.precisions()


def _layer_optimiser(model: SentenceTransformer, rate: float) -> torch.optim.Optimizer:
    """Returns an optimiser for all but the word vectors, which few texts would skew."""
    stock.base_model(model).get_input_embeddings().requires_grad_(False)
    return torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], rate, fused=True)


ALL = {
    "categories": contrastive,
    "judgments": contrastive,
    "classifier": classifier,
    "parallel": parallel,
}
