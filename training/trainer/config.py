from dataclasses import dataclass, field


@dataclass(frozen=True)
class Group:
    """Texts that belong together, and a search that should find them."""

    query: str
    texts: list[str]
    unlike: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TrainingConfig:
    """The settings and data for one training run. None of it is held-out data."""

    method: str
    base: str  # A folder.
    pooling: str
    token_limit: int
    query_prefix: str
    passage_prefix: str
    seed: int
    steps: int
    dimensions: int
    groups: list[Group]
    pairs: list[list[str]]
