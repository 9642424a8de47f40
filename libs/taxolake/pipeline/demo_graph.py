"""The demo's graph half, on a small synthetic is-a sample that is made on the spot."""

import random
from typing import Any

import numpy as np

from taxolake.lake.folder import Folder
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.graph_build import build_graph
from taxolake.pipeline.isa import ingest_isa
from taxolake.pipeline.polysemy_score import score_polysemy
from taxolake.pipeline.polysemy_train import train_polysemy

# Each topic: its hypernyms, and its members. A word in two topics is ambiguous.
TOPICS = {
    "animal, wild animal, species": "jaguar puma seal bat mouse python fox otter badger zebra giraffe lemur wolf",
    "bird, animal, species": "crane kiwi turkey swift kite swallow sparrow heron pelican falcon penguin ostrich",
    "fish, seafood, species": "bass sole perch pike skate salmon trout herring tuna haddock sardine mackerel",
    "fruit, food, crop": "apple orange kiwi date lime olive blackberry banana papaya apricot pear melon grape",
    "herb, plant, ingredient": "sage mint rose basil parsley thyme oregano dill tarragon coriander",
    "company, brand, manufacturer": "apple jaguar puma shell amazon blackberry toyota nokia siemens nestle boeing",
    "language, programming language": "python java ruby swift rust go fortran haskell cobol prolog kotlin erlang",
    "colour, shade": "orange olive lime rose amber rust silver turquoise beige magenta crimson mauve cyan",
    "metal, element, material": "mercury iron lead silver copper zinc nickel titanium cobalt tungsten aluminium",
    "gem, stone, material": "ruby amber turquoise diamond emerald sapphire topaz opal garnet amethyst",
    "instrument, musical instrument": "bass organ triangle horn keyboard violin cello oboe clarinet trombone banjo",
    "device, equipment, tool": "mouse keyboard iron crane drill bat printer scanner router hammer chisel wrench",
    "place, destination, region": "turkey java amazon china jersey norway peru kenya portugal sicily tuscany nepal",
    "garment, clothing": "jersey boot tie cape shirt jacket sweater trousers scarf blouse",
    "shape, figure": "triangle diamond square ring hexagon ellipse rectangle octagon trapezoid",
    "game, pastime": "go bridge squash chess poker tennis badminton backgammon hockey",
    "vegetable, food, crop": "squash rocket carrot spinach cabbage broccoli celery lettuce onion",
}
MODIFIERS = ("common", "rare", "small", "large", "popular", "classic", "local", "modern")
DIMENSION = 16


def demo_graph(lake: Warehouse, name: str = "demo") -> dict[str, Any]:
    """Ingest, build, train and score. Returns each job's result, and an ambiguous `example_term` to query."""
    with lake.scratch() as scratch:
        pairs, senses, vectors = write_sample(scratch)
        ingested = ingest_isa(lake, pairs, name=name, format="pairs")
        built = build_graph(lake, name)
        trained = train_polysemy(lake, name, senses=senses, vectors=vectors)
    return {
        "ingest": ingested,
        "build": built,
        "train": trained,
        "score": score_polysemy(lake, name),
        "example_term": "jaguar",
    }


def write_sample(folder: Folder, seed: int = 0) -> list[str]:
    """Synthetic pairs, senses and vectors. The senses leave out every fifth word, for the model to judge."""
    draw, normal = random.Random(seed), np.random.default_rng(seed).standard_normal
    topics_of: dict[str, list[int]] = {}
    pairs: list[tuple[object, ...]] = []
    for topic, (names, words) in enumerate(TOPICS.items()):
        hypernyms, members = names.split(", "), words.split()
        for word in {*members, *" ".join(hypernyms).split()}:
            topics_of.setdefault(word, []).append(topic)
        for member in members:
            pairs += [(member, hypernym, draw.randint(3, 90)) for hypernym in hypernyms[: draw.randint(1, 3)]]
            for modifier in draw.sample(MODIFIERS, draw.randint(0, 2)):
                pairs += [(f"{modifier} {member}", end, draw.randint(1, 9)) for end in (member, hypernyms[0])]
    members = sorted(set(" ".join(TOPICS.values()).split()))
    pairs += [(draw.choice(members), draw.choice(list(TOPICS)).split(", ")[0], draw.randint(1, 4)) for _ in range(60)]
    senses = [(word, len(topics_of[word])) for place, word in enumerate(members) if place % 5]
    centres = normal((len(TOPICS), DIMENSION))
    vectors = [
        (word, *(centres[topics].mean(axis=0) + 0.3 * normal(DIMENSION)).round(3))
        for word, topics in sorted(topics_of.items())
    ]
    files: dict[str, tuple[str, list[Any]]] = {
        "pairs.tsv": ("\t", pairs),
        "senses.tsv": ("\t", senses),
        "vectors.txt": (" ", vectors),
    }
    for name, (separator, rows) in files.items():
        with folder.create(name) as file:
            file.write("".join(separator.join(map(str, row)) + "\n" for row in rows).encode())
    return [(folder / name).address for name in files]
