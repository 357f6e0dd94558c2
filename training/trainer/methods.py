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
from training.trainer.lesson import Lesson
from training.trainer.loop import optimise

BATCH = 32
RATE = 1e-4
# A word's own vector is met only now and then, so it has to move further each time.
WORD_RATE = 5e-3
SCALE = 20


def contrastive(model: SentenceTransformer, lesson: Lesson) -> None:
    """No group is in a batch twice, since the other texts of a batch count as wrong answers."""
    chance, loss = random.Random(lesson.seed), losses.MultipleNegativesRankingLoss(model, SCALE)
    by_query = 1 if lesson.method == "judgments" else 0.5

    def batch() -> Any:
        groups = chance.sample(lesson.groups, min(BATCH, len(lesson.groups)))
        asked, right = [], []
        for group in groups:
            first, *others = chance.sample(group.texts, min(2, len(group.texts)))
            asked.append(others[0] if others and chance.random() > by_query else group.query)
            right.append(first)
        wrong = [chance.choice(group.unlike) for group in groups if group.unlike]
        wrong = [text for text in wrong if not any(text in group.texts for group in groups)]
        queries = _embedded(model, asked, lesson.query_prefix)
        answers = _embedded(model, right + wrong, lesson.passage_prefix)
        return loss.compute_loss_from_embeddings([queries, answers], torch.arange(len(queries)))

    optimise([_layers_of(model.train(), RATE)], lesson.steps, batch)


def classifier(model: SentenceTransformer, lesson: Lesson) -> None:
    """The head starts at each category's mean, or its noise would undo what the model knows."""
    chance = random.Random(lesson.seed)
    with torch.no_grad():
        means = [
            _embedded(model, g.texts[:10], lesson.passage_prefix).mean(0) for g in lesson.groups
        ]
    head = torch.nn.Parameter(torch.nn.functional.normalize(torch.stack(means)))

    def batch() -> torch.Tensor:
        labels = [chance.randrange(len(lesson.groups)) for _ in range(2 * BATCH)]
        texts = [chance.choice(lesson.groups[label].texts) for label in labels]
        vectors = torch.nn.functional.normalize(_embedded(model, texts, lesson.passage_prefix))
        wanted = torch.tensor(labels, device=model.device)
        return torch.nn.functional.cross_entropy(SCALE * vectors @ head.T, wanted)

    optimisers = [_layers_of(model.train(), RATE / 2), torch.optim.AdamW([head], 1e-3)]
    optimise(optimisers, lesson.steps, batch)


def parallel(model: SentenceTransformer, lesson: Lesson) -> None:
    """Both sides of a pair are drawn to where the known side was.

    Only the vectors of the words that occur are changed, so other scripts stay as they were.
    """
    chance, loss = random.Random(lesson.seed), losses.MSELoss(model)
    words = stock.encoder_of(model).get_input_embeddings()
    known = [pair[0] for pair in lesson.pairs]
    targets = model.encode(known, prompt=lesson.query_prefix, convert_to_tensor=True).clone()
    model.requires_grad_(False)
    words.weight.requires_grad, words.sparse = True, True
    markers = torch.tensor(model.tokenizer.all_special_ids, device=model.device)
    words.weight.register_hook(lambda gradient: _without_rows(gradient, markers))

    def batch() -> Any:
        rows = chance.sample(range(len(known)), min(BATCH, len(known)))
        sides = [
            _embedded(model, [lesson.pairs[row][side] for row in rows], prefix)
            for side, prefix in enumerate([lesson.query_prefix, lesson.passage_prefix])
        ]
        return loss.compute_loss_from_embeddings(sides, [targets[rows]] * 2)

    optimise([torch.optim.SparseAdam([words.weight], WORD_RATE, eps=1e-12)], lesson.steps, batch)


def _without_rows(gradient: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    gradient = gradient.coalesce()
    keep = ~torch.isin(gradient.indices()[0], rows)
    return torch.sparse_coo_tensor(
        gradient.indices()[:, keep], gradient.values()[keep], gradient.shape, check_invariants=False
    )


def _embedded(model: SentenceTransformer, texts: Sequence[str], prefix: str) -> torch.Tensor:
    """The shorter ones go apart from the longer, which saves much of the padding."""
    order = torch.tensor([len(text) for text in texts]).argsort(stable=True)
    features = [model.preprocess([prefix + texts[n] for n in rows]) for rows in order.chunk(2)]
    with torch.autocast(model.device.type, torch.bfloat16, _has_bfloat16(model.device.type)):
        outputs = [model(batch_to_device(each, model.device)) for each in features]
    return torch.cat([each["sentence_embedding"] for each in outputs]).float()[order.argsort()]


@cache
def _has_bfloat16(device: str) -> bool:
    """Where it is native, it trains about three times as fast."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return "bf16" in openvino_runtime.precisions()


def _layers_of(model: SentenceTransformer, rate: float) -> torch.optim.Optimizer:
    """Word vectors are left alone: they are most of the weights, and few texts would skew them."""
    stock.encoder_of(model).get_input_embeddings().requires_grad_(False)
    return torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], rate, fused=True)


ALL = {
    "categories": contrastive,
    "judgments": contrastive,
    "classifier": classifier,
    "parallel": parallel,
}
