"""The HMM rows: their peers and targets."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from . import hmm_inputs, hmm_peers, hmm_trial
from .harness import Inputs, Peer, Row, Work


def dynamax(task: str, inputs: Inputs) -> Work:
    from . import hmm_jax  # JAX takes seconds to load, so only the rows that need it do.

    return hmm_jax.work(task, inputs)


CONTENDERS = {
    "deeptime": hmm_peers.deeptime,
    "dynamax by hand": dynamax,
    "hmmlearn": hmm_peers.hmmlearn,
}
# The check's relative tolerance, and the share of a path that ties may change.
TOLERANCES = {"em": (1e-3, 0), "forward": (1e-5, 0), "viterbi": (0, 0.01)}
TITLES = {"em": "training", "forward": "score", "viterbi": "Viterbi"}

Peers = Sequence[tuple[str, float, float]]


def row(
    name: str,
    title: str,
    emission: str,
    inputs: Callable[[float, float], Inputs],
    peers: Peers,
    recorded: bool,
) -> Row:
    """`name` ends in the task. Each peer comes with its target and its largest scale."""
    task = name.rpartition("-")[2]
    relative, outliers = TOLERANCES[task]
    return Row(
        name,
        title,
        inputs,
        [
            # Real frames put states further apart than the float32 of dynamax can hold.
            Peer(
                peer, partial(CONTENDERS[peer], task), target, largest, recorded and peer == DYNAMAX
            )
            for peer, target, largest in peers
        ],
        rust=f"{emission}-{task}",
        python=partial(hmm_peers.package, task),
        relative=relative,
        absolute=1e-5 * (task == "em"),
        outliers=outliers,
    )


DEEPTIME, DYNAMAX, HMMLEARN = CONTENDERS


def rows(folder: Path | None) -> list[Row]:
    """With a folder of recordings, all but the paper's trial work on those."""
    trial = [Peer(DYNAMAX, hmm_trial.dynamax, 40, 2), Peer(HMMLEARN, hmm_trial.hmmlearn, 50, 1)]
    found = [Row("ga-hmm", "GA-HMM trial", hmm_trial.scene, trial, rust="genetic", relative=0.03)]

    def add(
        stem: str, title: str, emission: str, inputs: Callable[..., Inputs], **tasks: Peers
    ) -> None:
        for task, peers in tasks.items():
            names = f"{stem}-{task}", f"{title}, {TITLES[task]}", emission
            found.append(row(*names, partial(inputs, folder), peers, folder is not None))

    add(
        *("two-state", "2 states", "discrete", hmm_inputs.two_state),
        em=[(DEEPTIME, 5, 1), (HMMLEARN, 10, 1)],
        forward=[(DEEPTIME, 5, 10)],
        viterbi=[(DEEPTIME, 5, 10)],
    )
    add(
        *("discrete", "Circular, words", "discrete", hmm_inputs.discrete),
        em=[(DYNAMAX, 5, 10), (HMMLEARN, 10, 1)],
        forward=[(DYNAMAX, 4, 10)],
        viterbi=[(DEEPTIME, 8, 10), (DYNAMAX, 8, 10)],
    )
    for size in (13, 39):
        frames = partial(hmm_inputs.gaussians, (hmm_inputs.CIRCULAR, 4, size), "diag")
        add(
            *(f"gmm{size}", f"Circular, mixtures of {size} dimensions", "mixture", frames),
            em=[(DYNAMAX, 4, 10), (HMMLEARN, 50, 0.1)],
            forward=[(DYNAMAX, 4, 10), (HMMLEARN, 10, 0.1)],
        )
    peers = [(DYNAMAX, 2, 10), (HMMLEARN, 10, 1)]
    for kind, components in ("GaussianHMM", 1), ("GMMHMM", 4):
        for covariance in hmm_peers.COVARIANCES[1:]:
            frames = partial(hmm_inputs.gaussians, (hmm_inputs.ERGODIC, components, 13), covariance)
            stem = f"emission-{kind.lower()}-{covariance}"
            add(stem, f"`{kind}`, {covariance}", "mixture", frames, em=peers)
    for kind, table in ("Poisson", "rates"), ("Multinomial", "shares"):
        counts = partial(hmm_inputs.counts, table)
        add(f"emission-{kind.lower()}", f"`{kind}HMM`", kind.lower(), counts, em=peers)
    return found
