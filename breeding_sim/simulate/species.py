"""The genomes and histories of species, with the numbers of AlphaSimR's `runMacs`.

A size history lists (generations ago, effective size from then on into the past).
"""

from typing import Any

WHEAT_SIZE_HISTORY = (
    *((generations, 10 * generations) for generations in range(10, 101, 10)),
    *((200, 2000), (400, 3000), (600, 4000), (800, 5000), (1000, 6000)),
    *((2000, 7000), (4000, 8000), (6000, 9000), (8000, 10_000), (10_000, 12_000)),
    *((20_000, 16_000), (40_000, 20_000), (60_000, 24_000), (80_000, 28_000), (100_000, 32_000)),
)
_MAIZE_SIZE_HISTORY = (
    *((generations, 10 * generations) for generations in range(20, 201, 20)),
    *((800, 4000), (1200, 6000), (1600, 8000), (2000, 10_000)),
)
_CATTLE_SIZE_HISTORY = (
    *((3, 120), (6, 250), (12, 350), (18, 1000), (24, 1500), (154, 2000), (454, 2500), (654, 3500)),
    *((1754, 7000), (2354, 10_000), (3354, 17_000), (33_154, 62_000)),
)

# Settings of a programme, where they differ from the defaults.
SPECIES: dict[str, dict[str, dict[str, Any]]] = {
    "wheat": {"founders": {}, "genome": {}},
    "maize": {
        "founders": {
            "base_pairs": 200_000_000,
            "mutation_rate": 1.25e-8,
            "recombination_rate": 1e-8,
            "effective_size": 100,
            "size_history": _MAIZE_SIZE_HISTORY,
        },
        "genome": {"chromosomes": 10, "morgans_per_chromosome": 2.0},
    },
    "cattle": {
        "founders": {
            "inbred": False,
            "base_pairs": 93_333_333,
            "mutation_rate": 9.4e-9,
            "recombination_rate": 9.26e-9,
            "effective_size": 90,
            "size_history": _CATTLE_SIZE_HISTORY,
        },
        "genome": {"chromosomes": 30, "morgans_per_chromosome": 0.864},
    },
}
